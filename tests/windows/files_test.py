"""The commands that need no GPU, beside the Linux program in $GPUVALIDATE_FOR_LINUX."""

import os
import re
import shutil
import subprocess

from wine_case import BAD_USAGE, SOURCE, STAND_INS, WineCase, needs_workers, windows_path

FORMATS = {"html": "html", "json": "json", "csv": "csv", "junit": "xml", "prometheus": "prom", "markdown": "md"}


class Files(WineCase):
    def setUp(self) -> None:
        super().setUp()
        self.results = self.folder / "mes résultats"
        self.results.mkdir()
        for card in ("h100", "h200"):
            shutil.copy(SOURCE / f"reports/examples/{card}.json", self.results)
            shutil.copy(SOURCE / f"reports/examples/{card}.json", self.folder / f"{card} 显卡.json")

    def output_of(self, *command: object) -> str:
        words = [str(word) for word in command]
        return subprocess.run(
            words, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, check=True
        ).stdout.decode()

    def on_linux(self, *arguments: str) -> str:
        return self.output_of(os.environ["GPUVALIDATE_FOR_LINUX"], *arguments)

    def test_the_lists_are_those_of_linux(self) -> None:
        for arguments in (["list"], ["list", "--findings"]):
            self.assertEqual(self.gpuvalidate(*arguments).out, self.on_linux(*arguments))

    def test_a_comparison_has_the_bytes_that_it_has_on_linux(self) -> None:
        arguments = ["compare", "h100 显卡.json", "h200 显卡.json", "--verbose"]
        arguments += [f"--report={name}=été.{extension}" for name, extension in FORMATS.items()]
        written = []
        for run in (self.on_linux, lambda *words: self.gpuvalidate(*words).out):
            text = run(*arguments)
            files = [self.folder / f"été.{extension}" for extension in FORMATS.values()]
            written.append([text, *(file.read_bytes().decode() for file in files)])
            for file in files:
                file.write_text("to be replaced")
        for from_linux, from_windows in zip(*written, strict=True):
            # A minute can turn between the two runs.
            self.assertEqual(*(re.sub(r"page made [-\d :]+", "", text) for text in (from_windows, from_linux)))

    def test_a_folder_is_searched_however_it_is_written(self) -> None:
        for path in (windows_path(self.results), "mes résultats\\", "mes résultats/"):
            self.assertRegex(self.gpuvalidate("compare", path).out, r"(?s)H100.*H200|H200.*H100", path)

    def test_what_powershell_wrote_reads_the_same(self) -> None:
        original = self.folder / "h100 显卡.json"
        text = original.read_text().replace("NVIDIA H100", "NVIDIA Zoë H100")
        original.write_text(text)
        expected = self.gpuvalidate("compare", original.name).out
        self.assertIn("Zoë", expected)
        for encoding in ("utf-16", "utf-8-sig"):
            original.write_text(text, encoding=encoding, newline="\r\n")
            self.assertEqual(self.gpuvalidate("compare", original.name).out, expected, encoding)

    def test_a_configuration_in_utf16_is_read(self) -> None:
        (self.folder / "réglages.toml").write_text("# Zoë's\nstrikt = true\n", encoding="utf-16", newline="\r\n")
        report = self.gpuvalidate("--config", "réglages.toml", status=BAD_USAGE)
        self.assertRegex(report.err, "réglages.toml: line 2: .*strikt")

    def test_a_bad_path_is_named(self) -> None:
        self.assertIn("égaré.json", self.gpuvalidate("compare", "égaré.json", status=BAD_USAGE).err)
        for path in ("égaré\\page.html", "mes résultats"):
            report = self.gpuvalidate("compare", "h100 显卡.json", f"--report=html={path}", status=BAD_USAGE)
            self.assertIn(f"cannot write {path}", report.err)

    def test_the_programs_need_only_windows_own_dlls(self) -> None:
        programs = list(self.installed.rglob("*.exe"))
        self.assertGreaterEqual(len(programs), 2)
        for program in programs:
            for dll in re.findall(r"DLL Name: (\S+)", self.output_of("objdump", "-p", program)):
                self.assertRegex(
                    dll, r"(?i)^(api-ms-win-crt-.*|kernel32|advapi32|wevtapi|version|setupapi|cfgmgr32)\.dll$", program
                )

    @needs_workers
    def test_the_known_answers_are_those_of_linux(self) -> None:
        source = SOURCE / "tests/windows/known_answers.cpp"
        headers = ("-I", SOURCE, "-I", os.environ["GPUVALIDATE_CUDA_HEADERS"])
        self.output_of("g++", "-std=c++20", "-O1", "-ffp-contract=off", *headers, source, "-o", "known_answers")
        expected = self.output_of("./known_answers").splitlines()
        self.assertEqual(expected[0], "wrong: 0 0")
        self.assertEqual(self.output_of("wine", STAND_INS / "known_answers.exe").splitlines(), expected)

    def test_a_thread_that_ends_before_its_start_has_returned_can_be_joined(self) -> None:
        self.assertEqual(self.output_of("wine", STAND_INS / "short_thread.exe").split(), ["ran", "joined"])

    def test_no_kernel_takes_a_long(self) -> None:
        """It has 64 bits in the device code, which Linux's nvcc compiles, and 32 in the host's."""
        for header in (SOURCE / "kernels").glob("*.hpp"):
            code = re.sub(r"//.*|\blong long\b", "", header.read_text())
            self.assertNotRegex(code, r"\blong\b", header.name)
