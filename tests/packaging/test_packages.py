"""The tarball and the .deb files that `./dev package` makes."""

import re
import tarfile

import pytest

from command import succeed, tenon_json
from tree import BUILD_DIR, SOURCE_DIR

PLUGINS = sorted(path.stem for path in BUILD_DIR.glob("share/tenon/backends.d/*.ini"))


def pack(generator, folder):
    succeed("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-G", generator, "-B", folder)


def backends_of(root):
    entries = tenon_json("config", program=root / "bin/tenon")["entries"]
    return {e["section"].split(".")[1] for e in entries if e["source"].startswith(str(root))}


def assert_notices(root, packages):
    for package in packages:
        notices = (root / "share/doc" / package / "copyright").read_text()
        assert notices.startswith((SOURCE_DIR / "LICENSE").read_text())
        assert ("The OpenBLAS Project" in notices) == (package in ("tenon-cpu", "tenon-static"))
        if package == "tenon-static":
            assert all(f"parts of {name}" in notices for name in ("inih", "Jansson", "zlib"))
        if package in ("tenon", "tenon-static"):
            assert "Petteri Aimonen" in notices  # of nanopb, which Debian has only as an archive
        if package == "tenon-onednn":
            assert ("Apache License" in notices) == (root / "lib/tenon/onednn").exists()
        if package == "tenon-cpu":
            assert "Redistributions in binary form" in notices


def assert_manual(root):
    for page in SOURCE_DIR.glob("docs/*"):
        assert (root / "share/doc/tenon" / page.name).read_bytes() == page.read_bytes()


def test_the_tarball_runs_where_it_is_unpacked(tmp_path):
    pack("TGZ", tmp_path)
    (tarball,) = tmp_path.glob("*.tar.gz")
    succeed("tar", "xf", tarball, "-C", tmp_path)
    with tarfile.open(tarball) as archive:
        (top,) = {name.split("/")[0] for name in archive.getnames()}
    assert sorted(backends_of(tmp_path / top)) == PLUGINS
    assert_manual(tmp_path / top)
    assert_notices(tmp_path / top, ["tenon", *(f"tenon-{name}" for name in PLUGINS)])
    report = tenon_json("--device", "cpu", "devices", program=tmp_path / top / "bin/tenon")
    assert report["chosen"] == "cpu:0"


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    pack("DEB", folder)
    return {succeed("dpkg-deb", "-f", deb, "Package").strip(): deb for deb in folder.glob("*.deb")}


def test_each_plugin_has_a_package_of_its_own(debs):
    others = {"tenon", "tenon-dev", "tenon-static"}
    if (BUILD_DIR / "lib/tenon/libtenon-mpi.so").exists():
        others.add("tenon-mpi")
        assert "./usr/lib/tenon/libtenon-mpi.so" in succeed("dpkg-deb", "-c", debs["tenon-mpi"])
        assert re.search("lib(open)?mpi", succeed("dpkg-deb", "-f", debs["tenon-mpi"], "Depends"))
    assert set(debs) == {*others, *(f"tenon-{name}" for name in PLUGINS)}
    for name in PLUGINS:
        listing = succeed("dpkg-deb", "-c", debs[f"tenon-{name}"]).splitlines()
        files = {line.split()[-1] for line in listing if line.startswith("-")}
        if name == "onednn" and (BUILD_DIR / "lib/tenon/onednn").exists():
            files.remove("./usr/lib/tenon/onednn/libdnnl.so.3")
        assert sorted(files) == [
            f"./usr/lib/tenon/libtenon-{name}.so",
            f"./usr/share/doc/tenon-{name}/copyright",
            f"./usr/share/tenon/backends.d/{name}.ini",
        ]
        assert "tenon (>= " in succeed("dpkg-deb", "-f", debs[f"tenon-{name}"], "Depends")
    needs = succeed("dpkg-deb", "-f", debs["tenon"], "Depends")
    assert "libinih" in needs
    assert "libjansson" in needs
    assert "zlib1g" in needs


def test_each_package_carries_the_licences_of_what_it_holds(debs, tmp_path):
    for package, deb in debs.items():
        succeed("dpkg-deb", "-x", deb, tmp_path / package)
        assert_notices(tmp_path / package / "usr", [package])


def test_a_backend_comes_with_its_package(debs, tmp_path):
    succeed("dpkg-deb", "-x", debs["tenon"], tmp_path)
    assert backends_of(tmp_path / "usr") == set()
    assert_manual(tmp_path / "usr")
    succeed("dpkg-deb", "-x", debs["tenon-cpu"], tmp_path)
    report = tenon_json("--device", "cpu", "devices", program=tmp_path / "usr/bin/tenon")
    assert report["chosen"] == "cpu:0"
