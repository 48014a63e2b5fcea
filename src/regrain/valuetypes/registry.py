"""Detects the type of a column, and loads a type from its settings."""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields, replace
from functools import partial
from typing import Any

from regrain.errors import InputError
from regrain.valuetypes.base import Rejection, ValueType
from regrain.valuetypes.booleans import BooleanType
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.delimited_lists import DelimitedListType
from regrain.valuetypes.free_text import (
    CategoryType,
    FreeTextType,
    IdentifierType,
    PersonNameType,
    are_numeric_codes,
    has_identifier_name,
    has_sensitive_name,
)
from regrain.valuetypes.identifiers import (
    CardNumberType,
    EanType,
    IbanType,
    IsbnType,
    IsinType,
    UuidType,
    VatNumberType,
)
from regrain.valuetypes.internet_addresses import DomainType, EmailType, IpAddressType, UrlType
from regrain.valuetypes.numbers import AmountType, NumberType, PercentageType
from regrain.valuetypes.phone_numbers import PhoneNumberType
from regrain.valuetypes.postcodes import PostcodeType
from regrain.valuetypes.quantities import QuantityType
from regrain.valuetypes.regions import (
    CountryCodeType,
    CountryNameType,
    CurrencyCodeType,
    StateCodeType,
    StateNameType,
)
from regrain.valuetypes.temporal import TEMPORAL_TYPES, fit_temporal_type

# In the order of detection: the more specific type comes first.
_CODE_TYPES: tuple[type[ValueType], ...] = (
    BooleanType,
    EmailType,
    UrlType,
    DomainType,
    IpAddressType,
    UuidType,
    PostcodeType,
    PhoneNumberType,
    IbanType,
    IsinType,
    IsbnType,
    EanType,
    CardNumberType,
    VatNumberType,
    StateCodeType,
    CurrencyCodeType,
    CountryCodeType,
)
_NUMBER_TYPES: tuple[type[ValueType], ...] = (PercentageType, AmountType, QuantityType, NumberType)
_TEXT_TYPES: tuple[type[ValueType], ...] = (
    StateNameType,
    CountryNameType,
    PersonNameType,
    CategoryType,
    IdentifierType,
)
_OTHER_TYPES: tuple[type[ValueType], ...] = (DelimitedListType, FreeTextType)
VALUE_TYPES: Mapping[str, type[ValueType]] = frozendict(
    {cls.name: cls for cls in (*_CODE_TYPES, *_NUMBER_TYPES, *_TEXT_TYPES, *_OTHER_TYPES)}
    | dict(TEMPORAL_TYPES)
)


def detect_value_type(value_counts: Mapping[str, int], column_name: str = "") -> ValueType:
    """Return the type of the column `column_name`, whose cells are counted in `value_counts`.

    Placeholders are ignored. A column without a closed type gets an open one.
    """
    sample = ColumnSample(value_counts, column_name)
    if not sample.values:
        return FreeTextType()
    detectors: list[Callable[[ColumnSample], ValueType | Rejection]] = [fit_temporal_type]
    detectors += [cls.fit_sample for cls in _CODE_TYPES]
    if are_numeric_codes(sample):
        detectors.append(IdentifierType.fit_sample)
    else:
        detectors += [cls.fit_sample for cls in _NUMBER_TYPES]
    detectors.append(partial(DelimitedListType.fit_sample, detect_item_type=detect_value_type))
    detectors += [cls.fit_sample for cls in _TEXT_TYPES]
    results = (detect(sample) for detect in detectors)
    is_sensitive = has_sensitive_name(sample)  # labels are cells, and would be saved in the rules
    candidates = (
        r for r in results if isinstance(r, ValueType) and not (is_sensitive and r.labels)
    )
    value_type = next(candidates, FreeTextType())
    is_key = value_type.is_open and has_identifier_name(sample) and len(sample.values) > 30
    if is_key or is_sensitive:
        return replace(value_type, is_sensitive=True)
    return value_type


def list_setting_names(type_name: str) -> list[str]:
    """Return the settings of the type `type_name`, a key of `VALUE_TYPES`, besides `type`."""
    return list(_index_fields(VALUE_TYPES[type_name]))


def load_value_type(settings: Mapping[str, Any]) -> ValueType:
    """Return the type that `settings` describe. Raises InputError that names a bad setting."""
    type_name = settings.get("type")
    if not isinstance(type_name, str) or type_name not in VALUE_TYPES:
        raise InputError(f"type is {type_name!r}. Use one of {', '.join(sorted(VALUE_TYPES))}.")
    known_fields = _index_fields(VALUE_TYPES[type_name])
    arguments = {}
    for key in sorted(settings.keys() - {"type"}):
        if key not in known_fields:
            raise InputError(
                f'{key} is not a setting of type = "{type_name}". Use {", ".join(known_fields)}.'
            )
        arguments[known_fields[key].name] = _load_setting(key, settings[key], known_fields[key])
    return VALUE_TYPES[type_name](**arguments)


def _index_fields(cls: type[ValueType]) -> dict[str, Field[Any]]:
    return {field.metadata.get("setting", field.name): field for field in fields(cls)}


def _load_setting(key: str, value: Any, field: Field[Any]) -> Any:
    """Convert the TOML `value` of `key` to the type of the default of `field`."""
    match field.default:
        case tuple():
            items = [value] if isinstance(value, str) else value
            if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
                return tuple(map(str, items))
            expected = "a string or a list of strings"
        case ValueType():
            if isinstance(value, Mapping):
                return load_value_type(value)
            expected = 'a table such as { type = "text" }'
        case default:
            kind: type = type(default)
            if isinstance(value, kind) and isinstance(value, bool) == (kind is bool):
                return kind(value)
            expected = {bool: "true or false", int: "an integer", str: "a string"}[kind]
    raise InputError(f"{key} is {value!r}, and must be {expected}.")
