"""Numbers with a unit of measurement."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Self

from regrain.valuetypes.base import Rejection
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.numbers import NumberType

# Each entry is a symbol, then its other spellings. Those match in any case and in the plural.
_UNITS = (
    "mg,milligram;g,gram,gramme,gr;kg,kg,kilo,kilogram;t,tonne;ton,ton;oz,oz,ounce;lb,lb,pound;"
    "mm,millimetre,millimeter;cm,cm,centimetre,centimeter;m,metre,meter;km,km,kilometre,kilometer;"
    'in,in,inch,inches,";ft,ft,foot,feet;yd,yd,yard;mi,mi,mile;µm,um,μm,micron;nm;µg,ug,μg,mcg;'
    "mL,ml,millilitre,milliliter;cL,cl;dL,dl;L,l,litre,liter,ltr;gal,gal,gallon;fl oz,fl oz,fl. oz;"
    "m²,m2,sqm,sq m;km²,km2,sq km;ft²,ft2,sqft,sq ft,sq. ft,square feet;ha,hectare;acre,acre;m³,m3;"
    "ms,millisecond;s,sec,second;min,min,minute;h,hr,hour;day,day;week,week,wk;month,month;"
    "year,year,yr;km/h,kph,kmh;mph,mph;m/s;rpm,rpm;mpg,mpg;°C,℃,°c;°F,℉,°f;°,deg,degree;"
    "mW;W,watt;kW,kw,kilowatt;MW,megawatt;GW;Wh;kWh,kwh;MWh;GWh;hp,hp;mV;V,volt;kV;mA;mAh;"
    "Hz,hz;kHz,khz;MHz;GHz,ghz;Pa;hPa;kPa;MPa;bar;psi,psi;mmHg;kJ;kcal,kcal;cal;dB;ppm;ppb;"
    "mg/L,mg/l;mg/dL,mg/dl;mmol/L,mmol/l;B,byte;kB,kilobyte;KB;MB,megabyte;GB,gigabyte;TB;"
    "KiB;MiB;GiB;TiB;kbps;Mbps;Gbps;px,px,pixel"
)
_ENTRIES = [entry.split(",") for entry in _UNITS.split(";")]
_SYMBOLS = frozenset(symbol for symbol, *_ in _ENTRIES)
_SYMBOLS_BY_SPELLING = frozendict(
    {
        spelling + plural: symbol
        for symbol, *spellings in _ENTRIES
        for spelling in spellings
        for plural in ("", "s" * (len(spelling) > 1))
    }
)
# The units of each dimension, as exact multiples of one of them.
_UNIT_SIZES = tuple(
    dict(entry.split("=") for entry in dimension.split())
    for dimension in (
        "µg=1e-6 mg=1e-3 g=1 kg=1e3 t=1e6 oz=28.349523125 lb=453.59237",
        "nm=1e-9 µm=1e-6 mm=1e-3 cm=1e-2 m=1 km=1e3 in=0.0254 ft=0.3048 yd=0.9144 mi=1609.344",
        "mL=1 cL=10 dL=100 L=1e3 m³=1e6",
        "ms=1e-3 s=1 min=60 h=3600 day=86400 week=604800",
        "mW=1e-3 W=1 kW=1e3 MW=1e6 GW=1e9",
        "Wh=1 kWh=1e3 MWh=1e6 GWh=1e9",
    )
)
_MAX_FACTOR_LENGTH = 16
_CODE_MASK = re.compile("9+A|9+AA")  # as flat 12B or seat 3L


def normalize_unit(text: str) -> str | None:
    """Return the symbol of the unit `text`: `oz` for `Oz.` and `ounces`. `mW` is not `MW`."""
    text = text.removesuffix(".")
    return text if text in _SYMBOLS else _SYMBOLS_BY_SPELLING.get(text.lower())


@dataclass(frozen=True, kw_only=True)
class QuantityType(NumberType):
    """Numbers with a known unit. Units are normalised in spelling, and never converted."""

    name: ClassVar[str] = "quantity"

    @classmethod
    def _normalize_unit(cls, text: str) -> str | None:
        return normalize_unit(text)

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        fitted = super().fit_sample(sample)
        if isinstance(fitted, Rejection) or not _CODE_MASK.fullmatch(sample.probe_masks[0]):
            return fitted
        return (
            Rejection("the letter may belong to a code")
            if len(min(fitted.units, key=len)) < 2
            else fitted
        )


def find_unit_factors(units: Iterable[str], target_unit: str) -> dict[str, str]:
    """Return the factor to `target_unit` of each of `units` that has a short, exact one."""
    sizes = next((sizes for sizes in _UNIT_SIZES if target_unit in sizes), {})
    factors = {u: Decimal(sizes[u]) / Decimal(sizes[target_unit]) for u in units if u in sizes}
    texts = {unit: f"{factor.normalize():f}" for unit, factor in factors.items()}
    return {unit: text for unit, text in texts.items() if len(text) <= _MAX_FACTOR_LENGTH}
