"""E-mail addresses, URLs, domain names and IP addresses."""

import re
from dataclasses import dataclass
from typing import ClassVar, Self
lazy import ipaddress

from regrain.valuetypes.base import InvalidValueError, Rejection, ValueType, accept_probed_candidate
from regrain.valuetypes.column_sample import ColumnSample

_DOMAIN = r"([A-Za-z0-9-]+\.)+[A-Za-z]{2,}"
# Validation also accepts internationalised names and the rarer characters of RFC 5322.
_ANY_DOMAIN = r"(?:[-\w]++\.)+(?:[^\W\d_]{2,}|xn--[-a-z0-9]+)"
_ATOM = r"[-\w!#$%&'*+/=?^`{|}~]+"
_EMAIL = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_ANY_DOMAIN}")
_URL = re.compile(
    rf"(?:[A-Za-z][-+.A-Za-z0-9]*://(?:[^/@ ]+@)?"
    rf"(?:{_ANY_DOMAIN}\.?|[-\w]+|[0-9.]+|\[[0-9A-Fa-f:]+\])"
    rf"|{_ANY_DOMAIN})(?::[0-9]{{1,5}})?(?:[/?#].*)?"
)
_HOST = re.compile(_ANY_DOMAIN)
_COMMON_ENDING = re.compile(r"(?i)\.(com|org|net|edu|gov|io|info|uk|de|fr|nl|ca|au|us|eu|jp)(/|$)")
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = re.compile(rf"({_OCTET}\.){{3}}{_OCTET}")
_IP_MASK = re.compile(r"9{1,3}(\.9{1,3}){3}|(?=.*::|(.*:){7})[9Aa:]{3,39}")


@dataclass(frozen=True, kw_only=True)
class EmailType(ValueType):
    """E-mail addresses. The canonical form has a lowercase domain."""

    name: ClassVar[str] = "email"
    is_sensitive: bool = True

    @property
    def description(self) -> str:
        return "e-mail address"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if 2 * sample.text.count("@") < len(sample.values):
            return Rejection("most values have no @")
        return accept_probed_candidate(cls(), sample)

    def _build_regex(self) -> str:
        return rf"[A-Za-z0-9_%+'-]+(\.[A-Za-z0-9_%+'-]+)*@{_DOMAIN}"

    def _parse_text(self, text: str) -> str | None:
        local_part, _, domain = text.rpartition("@")
        return f"{local_part}@{domain.lower()}" if _EMAIL.fullmatch(text) else None


@dataclass(frozen=True, kw_only=True)
class UrlType(ValueType):
    """Web addresses. They often embed identifiers or tokens, so they are sensitive."""

    name: ClassVar[str] = "url"
    is_sensitive: bool = True

    has_optional_scheme: bool = False

    @property
    def description(self) -> str:
        return "URL"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        scheme_count = len(re.findall(r"\0(?:https?|ftp|HTTPS?)://", sample.text))
        if 2 * (scheme_count + sample.text.count("\0www.")) < len(sample.values) or (
            "/" not in sample.text
        ):
            return Rejection("most values start with neither a scheme nor www")
        candidate = cls(has_optional_scheme=scheme_count < 0.9 * len(sample.values))
        return accept_probed_candidate(candidate, sample)

    def _build_regex(self) -> str:
        scheme = "((https?|ftp)://)" + "?" * self.has_optional_scheme
        return f"{scheme}{_DOMAIN}(:[0-9]{{1,5}})?([/?#].*)?"

    def _parse_text(self, text: str) -> str | None:
        return text if _URL.fullmatch(text) else None


@dataclass(frozen=True, kw_only=True)
class DomainType(ValueType):
    """Domain names. The canonical form is lowercase."""

    name: ClassVar[str] = "domain"

    @property
    def description(self) -> str:
        return "domain name"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if not sample.has_frequent_mask(_HOST):
            return Rejection("the most frequent values are not dotted names")
        probes = sample.select_probes(16)
        if 2 * sum(map(bool, map(_COMMON_ENDING.search, probes))) < len(probes):
            return Rejection("few values end in a common top-level domain")
        return accept_probed_candidate(cls(), sample)

    def _build_regex(self) -> str:
        return _DOMAIN

    def _parse_text(self, text: str) -> str | None:
        return text.lower() if _HOST.fullmatch(text) else None


@dataclass(frozen=True, kw_only=True)
class IpAddressType(ValueType):
    """IPv4 and IPv6 addresses."""

    name: ClassVar[str] = "ip_address"
    is_sensitive: bool = True

    has_ipv6: bool = False

    @property
    def description(self) -> str:
        return "IP address"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if not sample.has_frequent_mask(_IP_MASK):
            return Rejection("the most frequent values are not four numbers or hexadecimal groups")
        has_ipv6 = sample.text.count(":") > 0.1 * len(sample.values)
        if not has_ipv6 and not any(mask.count("999") for mask in sample.probe_masks):
            return Rejection("the values may be version numbers")
        return accept_probed_candidate(cls(has_ipv6=has_ipv6), sample)

    def _build_regex(self) -> str:
        return _IPV4.pattern + "|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}" * self.has_ipv6

    def _build_suspect_regex(self) -> str | None:
        return ".*:.*" if self.has_ipv6 else None

    def _parse_text(self, text: str) -> str | None:
        if _IPV4.fullmatch(text):
            return text
        for match in re.finditer("[0-9]{3}", text) if text.count(".") == 3 else ():
            if int(match[0]) > 255:
                raise InvalidValueError("the numbers of an IP address end at 255", match.start())
        try:
            return str(ipaddress.IPv6Address(text))
        except ValueError:
            return None
