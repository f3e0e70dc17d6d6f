import pytest

from benchlib.benchmarks.swe_bench import pins
from benchlib.benchmarks.swe_bench.images import image_name
from benchlib.benchmarks.swe_bench.rows import Row
from benchlib.records.errors import InputError
from tests.benchmarks.swe_bench.shops import row, write

EXPORT = """\
name: testbed
dependencies:
  - openssl=3.0.15=h5eee18b_0
  - python=3.9.20=he870216_1
  - Pandas=1.5.3=py39h417a72b_0
  - numpy=1.26.0=py39h5f9d8c6_0
  - pip:
      - numpy==1.25.2
      - -e git+https://localhost/shop.git
"""
ROW = Row(**row())


def test_a_folder_of_environment_files(tmp_path):
    with pytest.raises(InputError, match=r"such as acme__shop/7/environment\.yml"):
        pins.UserPins(tmp_path, [ROW])
    write(
        tmp_path,
        {"acme__shop/7/environment.yml": EXPORT, "acme__shop/1.10.txt": "six==1.16.0  # old\npytz\n"},
    )
    user = pins.UserPins(tmp_path, [ROW])
    found, other = user.of(ROW), user.of(Row(**row(instance_id="acme__shop-8")))
    assert (found.python, found.packages, found.exact) == ("3.9", ("numpy",), True)
    assert found.versions == ("Pandas==1.5.3", "numpy==1.25.2")
    assert (other.packages, other.versions, other.exact) == (("six", "pytz"), ("six==1.16.0",), False)


@pytest.mark.parametrize(("given", "used"), [("3.5.6", "3.6"), ("3.6.13", "3.6"), ("3.10.15", "3.10")])
def test_a_python_that_is_too_old_gives_way_to_the_oldest_that_runs(tmp_path, given, used):
    write(tmp_path, {"acme__shop/7/environment.yml": EXPORT.replace("3.9.20", given)})
    assert pins.UserPins(tmp_path, [ROW]).of(ROW).python == used
    assert pins.own_pins(Row(**row(install_config={"python": given}))).python == used


def test_the_narrower_key_of_a_settings_file_wins(tmp_path):
    (path := tmp_path / "pins.yaml").write_text(
        "acme/shop@1.10: {python: 3.10, packages: [six==1.15.0]}\n"
        "acme/shop: {python: 3.8, packages: [six==1.16.0, pytz], env: {A: b}}\n"
        "acme/shop@1.1: {python: 3.7}\n"
    )
    found = pins.UserPins(path, [ROW]).of(ROW)
    assert (found.python, found.packages, found.env) == ("3.10", ("pytz", "six==1.15.0"), {"A": "b"})
    for text, message in (
        ("acme/shpo: {}", "acme/shop"),
        ("acme/shop:\n  pyton: 3.9", "line 2: unknown key.*'python'"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            pins.UserPins(path, [ROW])


def test_the_install_fields_of_a_row():
    config = {
        "python": "3.9",
        "packages": "requirements.txt",
        "reqs_path": ["ci/dev.txt"],
        "pip_packages": ["pytest", "'six<2' pytz"],
        "pre_install": ["apt-get update", "apt-get install -y gcc"],
        "install": "pip install -e .[dev]",
        "test_cmd": "MODE=fast pytest --no-header -rA -n 4 -p no:cacheprovider -W ignore::DeprecationWarning",
    }
    recipe = Row(**row(install_config=config))
    found = pins.own_pins(recipe) | pins.test_settings(recipe)
    assert (found.python, found.packages) == ("3.9", ("pytest", "six<2", "pytz"))
    assert found.install == ("pip install -r ci/dev.txt", "pip install -e .[dev]")
    assert (found.env, found.pytest_options) == ({"MODE": "fast"}, ("-W", "ignore::DeprecationWarning"))
    freeze = "six==1.16.0\nattrs @ file:///croot/attrs/work\n"
    found = pins.own_pins(Row(**row(install_config=config, requirements=freeze, environment=EXPORT)))
    assert found.exact and not found.install and {"six==1.16.0", "Pandas==1.5.3"} < set(found.versions)


def test_image_names():
    upper = Row(**row(instance_id="Acme__shop-7"))
    assert image_name(upper, None) == "swebench/sweb.eval.x86_64.acme_1776_shop-7"
    assert (
        image_name(Row(**row(test_cmds=["pytest -rA"])), None)
        == "starryzhang/sweb.eval.x86_64.acme_1776_shop-7"
    )
    assert image_name(Row(**row(image_name="mine:1")), None) == "mine:1"
    assert image_name(upper, "gym/{owner}_s_{name}-{number}") == "gym/acme_s_shop-7"
