"""JavaScript and TypeScript: which files are what. A project of either holds files of both."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from benchlib.changes.trees import File, within
from benchlib.sandbox.base import Sandbox
from benchlib.subjects.javascript.syntax import call_titled
from benchlib.subjects.parts import Environment, Language, Runner, Snapshot

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx")
_TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
_COMPONENTS = (".vue", ".svelte")
_TEST_FOLDERS = ("test", "tests", "spec", "specs")
_RUNNERS_FOLDERS = ("__tests__", "__test__", "__mocks__", "__snapshots__", "__fixtures__")
_HELPER_FOLDERS = {"fixtures", "fixture", "helpers", "support", "__mocks__", "__fixtures__", "__snapshots__"}
# url.test.ts, url.spec.js, url_test.mjs, test.js, test-url.js
_TEST_FILE = re.compile(r"(.*[._-](test|spec)(-d)?|tests?|test-.*)\.[cm]?[jt]sx?")
_HELPER_FILE = re.compile(
    r"_.*|.*\.(d|bench)\.\w+|(test-)?(setup|helpers?|utils?|common)\.\w+"
)  # _util.js, setup.ts
# docs/app.js, packages/core/examples/a.ts, .github/release.mjs
_ASIDE = re.compile(r"(docs?|website|scripts|dist|\.[^/]*)/|(.*/)?(examples?|bench(marks?)?|node_modules)/")
# packages/a/package.json, vitest.config.mts, jest.setup.js, tsconfig.build.json, .mocharc.yml
_CONFIGURATION = re.compile(
    r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.cjs"
    r"|\.(npm|yarn|nvm|babel|swc|mocha)rc(\.\w+)?|\.node-version|mocha\.opts|[jt]sconfig[^/]*\.json"
    r"|(vite|vitest|jest|babel|rollup|tsup|tsdown|webpack)([.-][\w.-]+)?[.-](config|workspace|setup|preset)"
    r"(\.[\w.-]+)?\.([cm]?[jt]s|json))$|^\.yarn/"
)
# eslint.config.js, .prettierrc.js, gulpfile.mjs, packages/kit/knip.config.ts
_TOOL_SCRIPT = re.compile(r"(packages/[^/]+/)?(\.|[^/]*\.config\.|karma\.conf\.|(?i:gulp|grunt)file\.)[^/]*")
# src/test, packages/kit/lib/spec, packages/test, but not test or packages/kit/test
_IN_THE_SOURCE = re.compile(r"((.*/)?(src|lib)/(.*/)?|packages/)(test|spec)s?")
_DEFINES_TESTS = re.compile(rb"^\s*(describe|it|test|suite)(\.\w+)*\(", re.M)  # describe(, it.each(
_IMPORTED = re.compile(rb"""(?:from |require\(|import\(?) *["'](\.[^"'\n]*)["']""")  # from "./test/render"


class JavaScript(Language):
    def test_place(self, path: str) -> str | None:
        if _ASIDE.match(path):
            return None
        names = (*_RUNNERS_FOLDERS, *(_TEST_FOLDERS if self.is_code(path) else ()))
        folders = [folder for folder in reversed(PurePosixPath(path).parents) if folder.name in names]
        if folders:
            return str(folders[0])
        return path if _TEST_FILE.fullmatch(path.rpartition("/")[2]) else None

    def may_be_library(self, path: str) -> bool:
        place = self.test_place(path)
        if not (place and _IN_THE_SOURCE.fullmatch(place)):
            return False
        return not self.test_place(path.removeprefix(f"{place}/"))

    def test_libraries(self, files: Mapping[str, File]) -> set[str]:
        """A folder `test` without tests of its own that is a package, is exported, or that source imports."""
        folders = {place for path in files if self.may_be_library(path) and (place := self.test_place(path))}
        for path in files if folders else ():
            if (place := self.test_place(path)) in folders:
                inner = self.test_place(inside := path.removeprefix(f"{place}/"))
                if inner == inside or (not inner and _DEFINES_TESTS.search(files[path].content)):
                    folders -= {place}
        imported = [
            posixpath.normpath(posixpath.join(posixpath.dirname(path), module.decode(errors="replace")))
            for path in (files if folders else ())
            if self.is_source(path) and not self.test_place(path)
            for module in _IMPORTED.findall(files[path].content)
        ]
        return {
            folder
            for folder in folders
            if f"{folder}/package.json" in files
            or any(within(module, [folder]) for module in imported)
            or _is_exported(folder, files)
        }

    def is_test(self, path: str) -> bool:
        *folders, name = path.split("/")
        if not (self.is_code(path) and self.test_place(path)) or self.is_configuration(path):
            return False
        if ".test." in name or ".spec." in name:
            return not {"fixtures", "__fixtures__"}.intersection(folders)
        return not _HELPER_FOLDERS.intersection(folders) and not _HELPER_FILE.fullmatch(name)

    def source_place(self, path: str) -> str | None:
        is_for_tests = self.test_place(path) and not self.may_be_library(path)
        if not self.is_code(path) or _ASIDE.match(path) or is_for_tests:
            return None
        if self.is_configuration(path) or _TOOL_SCRIPT.fullmatch(path):
            return None
        parts = path.split("/")
        if "src" in parts[:-1]:
            return "/".join(parts[: parts.index("src") + 1])
        return "/".join(parts[: 2 if parts[0] == "packages" else 1])

    def is_configuration(self, path: str) -> bool:
        return _CONFIGURATION.search(path) is not None

    def files_to_search(self, test: str, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if test.startswith(f"{path}::")]

    def code_of(self, test: str, path: str, code: str) -> str | None:
        return call_titled(path, code.encode(), test.removeprefix(f"{path}::"))

    def infer(self, snapshot: Snapshot, sandbox: Sandbox) -> tuple[Environment, Runner]:
        from benchlib.subjects.javascript.inference import infer

        return infer(snapshot, sandbox)


def _is_exported(folder: str, files: Mapping[str, File]) -> bool:
    """As by `"exports": {"./test": ...}`."""
    manifests = (files.get(str(above / "package.json")) for above in PurePosixPath(folder).parents)
    key = rb'"\./%s(/[^"]*)?"\s*:' % posixpath.basename(folder).encode()
    return any(manifest and re.search(key, manifest.content) for manifest in manifests)


JAVASCRIPT = JavaScript("javascript", (*_JAVASCRIPT, *_TYPESCRIPT, *_COMPONENTS))
TYPESCRIPT = JavaScript("typescript", (*_TYPESCRIPT, *_JAVASCRIPT, *_COMPONENTS))
