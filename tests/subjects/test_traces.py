from benchlib.subjects.traces import abridged, cause_of

RUNNER = "".join(
    f"\tat {owner}.run{n}(Runner.java:{n})\n"
    for owner in (
        "java.base/jdk.internal.reflect.Method",
        "org.junit.runners.ParentRunner",
        "org.apache.tools.ant.Task",
    )
    for n in range(20)
)


def test_a_java_failure_keeps_its_exceptions_and_the_projects_frames():
    recursion = "\tat shop.Cart.total(Cart.java:9)\n" * 500
    library = "".join(f"\tat java.util.Stream.step{n}(Stream.java:1)\n" for n in range(100))
    trace = (
        f"java.lang.AssertionError: expected:<{'x' * 9000}>\n\tat org.junit.Assert.fail(Assert.java:88)\n"
        f"\tat shop.CartTest.adds(CartTest.java:12)\n{RUNNER}"
        f"Caused by: java.lang.StackOverflowError\n{library}{recursion}{RUNNER}"
    )
    short = abridged(trace)
    assert short.startswith("java.lang.AssertionError: expected") and len(short) < 2000
    assert "CartTest.java:12" in short and "Cart.java:9" in short and "Caused by" in short
    assert "junit" not in short and "reflect" not in short
    assert cause_of(trace) == "java.lang.StackOverflowError"


def test_other_reports_keep_both_ends():
    short = abridged(f"first\n{'middle ' * 9000}\nE   KeyError: 1")
    assert short.startswith("first") and cause_of(short) == "KeyError: 1" and len(short) < 4100


def test_an_error_of_node_with_its_code_is_the_cause():
    error = "Error [ERR_MODULE_NOT_FOUND]: Cannot find module './cart.js'"
    assert cause_of(f"  {error}\n" + "    at resolve (node:internal/modules/esm/loader:1:1)\n" * 9) == error


def test_a_limit_of_the_sandbox_is_the_cause_whatever_was_printed_before_it():
    log = "TypeError: an expected one\n\n[ended at the limit on memory: 4096 MB]\n\nthe tests were ended"
    assert cause_of(log) == "ended at the limit on memory: 4096 MB"
