#!/bin/sh
# Usage: sh shop.sh FOLDER
# Writes a small git repository for the tutorials. Its commits have the same hashes on every machine.
set -eu
mkdir -p "$(dirname "${1:?give the folder to write}")"
[ ! -e "$1" ] || { echo "$1 is there already" >&2; exit 1; }
mkdir "$1" "$1/shop" "$1/tests"
cd "$1"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git -c init.defaultBranch=main init --quiet

commit() {
    git add --all
    GIT_AUTHOR_NAME=example GIT_AUTHOR_EMAIL=example@localhost GIT_AUTHOR_DATE="$1T12:00:00Z" \
        GIT_COMMITTER_NAME=example GIT_COMMITTER_EMAIL=example@localhost GIT_COMMITTER_DATE="$1T12:00:00Z" \
        git commit --quiet --message "$2"
}

replace() {
    sed "s|$1|$2|" shop/prices.py >edited
    mv edited shop/prices.py
}

add_test() {
    printf '\n\ndef test_%s():\n    assert %s\n' "$1" "$2" >>tests/test_prices.py
}

cat >pyproject.toml <<'END'
[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"

[tool.setuptools]
packages = ["shop"]
END
: >shop/__init__.py
cat >shop/prices.py <<'END'
def discount(cents, percent):
    return cents - percent


def label(cents):
    return f"${cents // 100}.{cents % 100}"


def shipping(cents):
    return 0 if cents > 5000 else 499


def tax(cents):
    return cents // 10
END
echo "from shop import prices" >tests/test_prices.py
add_test discount "prices.discount(100, 10) == 90"
add_test label "prices.label(1250) == '\$12.50'"
add_test shipping "prices.shipping(100) == 499"
commit 2023-08-01 "Start the shop"

replace "cents - percent" "cents - cents * percent // 100"
add_test discount_is_a_percentage "prices.discount(200, 50) == 100"
commit 2023-09-04 "Fix discounts being taken as an amount"

echo "Prices are in cents." >README.md
commit 2023-09-05 "Add a README"

replace "{cents % 100}" "{cents % 100:02}"
add_test label_pads_cents "prices.label(1205) == '\$12.05'"
commit 2023-09-06 "Fix labels that drop a leading zero"

replace "cents > 5000" "cents >= 5000"
add_test shipping_at_the_threshold "prices.shipping(5000) == 0"
commit 2023-09-07 "Fix shipping being charged at exactly 50 dollars"

replace "cents // 10$" "(cents + 5) // 10"
commit 2023-09-08 "Fix tax being rounded down"
