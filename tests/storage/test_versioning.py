import pytest

from regrain.errors import InputError
from regrain.storage.versioning import check_format_version, check_unmodified, get_file_revision


@pytest.mark.parametrize("version", [None, 0, True, 1.0, "1"])
def test_invalid_version_is_rejected(version):
    with pytest.raises(InputError, match=r"a\.json: `version` must be an integer"):
        check_format_version(version, 2, "a.json")


def test_only_newer_version_requires_upgrade():
    check_format_version(1, 2, "a.json")
    check_format_version(2, 2, "a.json")
    with pytest.raises(InputError, match=r"version 3.*up to 2.*Upgrade"):
        check_format_version(3, 2, "a.json")


def test_concurrent_modification_is_detected(tmp_path):
    path = tmp_path / "a"
    assert get_file_revision(path) == ""
    path.write_text("1")
    loaded_revision = get_file_revision(path)
    check_unmodified(path, get_file_revision(path), loaded_revision)
    path.write_text("12")
    with pytest.raises(InputError, match="was changed"):
        check_unmodified(path, get_file_revision(path), loaded_revision)
