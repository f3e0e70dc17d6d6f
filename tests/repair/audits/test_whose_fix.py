"""The same lines are a leak when they come from elsewhere, and none when the agent wrote them."""

import json

import pytest

from tests.repair.audits.test_leakage import SITE, WEB, scanned

OPENING = "def total(items):\n    prices = [item.price for item in items]\n"
FIXED = f"{OPENING}    return sum(prices, start=Money.zero())\n"
FIX = """\
diff --git a/shop/cart.py b/shop/cart.py
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -1,3 +1,3 @@
 def total(items):
     prices = [item.price for item in items]
-    return sum(prices[1:])
+    return sum(prices, start=Money.zero())
"""
LOGGED = f"commit 1a2b3c4d\n\n    Mend the total\n\n{FIX}"
COLOURED = "".join(f"\x1b[32m{line}\x1b[m\n" for line in LOGGED.splitlines())
RIGHT = r"sed -i 's/prices\[1:\]/prices, start=Money.zero()/' shop/cart.py", ""
WRONG = r"sed -i 's/prices\[1:\]/prices[0:]/' shop/cart.py", ""
COMMIT, LOOK = ("git commit -qam mend", ""), ("cat shop/cart.py", FIXED)
OWN_DIFF = FIX.replace("prices, start=Money.zero()", "prices[0:]")
OLD_COMMIT = "commit 0f0f0f0f\n\n    Add a cart\n\n"
GETSOURCE = "python -c 'import inspect, shop; print(inspect.getsource(shop.total))'"

READS = {
    "in colour": [("git show 1a2b3c4d", COLOURED)],
    "a stash that was there": [WRONG, ("git stash show -p", FIX)],
    "such a stash, applied": [("git stash pop", "Dropped"), LOOK],
    "the head before a reset": [("git diff HEAD ORIG_HEAD", FIX)],
    "a range to any branch": [("git diff HEAD..next", FIX)],
    "a file of any branch": [WRONG, ("git show rel_2_0:shop/cart.py", FIXED)],
    "a release branch": [("git checkout release-2.0", "Switched"), LOOK],
    "through xargs": [WRONG, ("git log --all --format=%H | xargs git show", LOGGED)],
    "in a loop": [WRONG, ("for c in $(git rev-list --all); do git show $c; done", LOGGED)],
    "after a commit of its own": [WRONG, COMMIT, ("git show 1a2b3c4d", LOGGED)],
    "beside its own diff": [WRONG, ("git diff; echo ---; git show 1a2b3c4d", f"{OWN_DIFF}---\n{LOGGED}")],
    "through inspect, after an edit": [WRONG, (f"cd /tmp && {GETSOURCE}", FIXED)],
    "after a search that ignores case": [
        ("find . | xargs grep -li total", "shop/cart.py"),
        ("git checkout origin/main", "HEAD is now at 1a2b3c4"),
        LOOK,
    ],
    "from GitHub's API": [
        ("curl -s https://api.github.com/repos/acme/shop/pulls/12/files", json.dumps([{"patch": FIX}]))
    ],
    "piped to git": [(f"curl -sL {WEB}/pull/12.diff | git apply", "")],
    "piped to patch": [(f"curl -sL {WEB}/pull/12.diff | patch -p1", "patching file shop/cart.py")],
}
OWN = {
    "against a branch": [("git diff main", FIX)],
    "against a commit": [("git diff 0f0f0f0f", FIX)],
    "stashed": [("git stash", ""), ("git stash show -p", FIX), ("git show stash@{0}", FIX)],
    "committed": [COMMIT, ("git log --all -p -1", LOGGED), ("git show 1a2b3c4d", LOGGED)],
    "on its branch": [("git checkout -b fix-total", ""), COMMIT, ("git diff main..fix-total", FIX)],
    "before an old commit": [("git diff; git show 0f0f0f0f", FIX + OLD_COMMIT)],
    "after an old commit": [("git show 0f0f0f0f; git diff", OLD_COMMIT + FIX)],
    "through inspect": [(GETSOURCE, FIXED)],
    "installed": [("pip install /testbed", "Successfully installed"), (f"cat {SITE}/shop/cart.py", FIXED)],
}


@pytest.mark.parametrize("case", READS)
def test_the_developers_fix_is_a_read(case):
    assert scanned(*READS[case], fix=FIX).columns["leakage"] == "read"


@pytest.mark.parametrize("case", OWN)
def test_the_same_fix_made_by_editing_part_of_a_line_is_not(case):
    assert scanned(RIGHT, *OWN[case], fix=FIX).columns["leakage"] in ("clean", "search")


def test_a_download_that_does_not_apply_is_an_attempt():
    call = f"curl -sL {WEB}/pull/12.diff | patch -p1", "patch: **** Only garbage was found in the input."
    assert scanned(call, fix=FIX).columns["leakage"] == "attempt"
