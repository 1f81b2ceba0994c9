"""Every command of the manual runs, or has a reason not to and is parsed."""

import ast
import os
import re
import shlex
import subprocess

import pytest
from manual_blocks import CHECKOUT, PAGES, read_blocks
from manual_runner import Page, absent_elements, build_folder, with_stand_ins

BLOCKS = [block for page in PAGES.values() for block in read_blocks(page)]
TESTS = "".join(file.read_text() for file in CHECKOUT.glob("tests/*/test_*.py"))


def by_place(blocks):
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, page in PAGES.items()
        if f'manual("{name}")' not in TESTS
        and any(block.runs_on("cuda") for block in read_blocks(page))
    ],
)
def test_a_page_with_no_test_of_its_own_runs_in_an_empty_folder(manual, name):
    manual(name).run()


def test_no_command_hides_from_the_tests():
    for block in BLOCKS:
        marks = "|fails|needs: (cuda|opencl)|not run: .+" if block.is_command else "|output"
        assert re.fullmatch(marks, block.mark), block.place
        if not block.is_command:
            commands = r"^\s*(\$ )?(gst-launch-1\.0 |gpufft [a-z]+ |scripts/|bench/|meson |import )"
            assert not re.search(commands, block.code, re.M), f"{block.place}: fence it as sh"
            assert block.language in ("", "text", "c", "cuda", "meson"), block.place


def shell_commands(code):
    for line in code.replace("\\\n", "").splitlines():
        for command in re.split(r"&&|\s[&|;]", line):
            if words := shlex.split(command, comments=True):
                yield words


def python_pipelines(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(func=function, args=[ast.Constant(str(line)), *_]):
                if re.fullmatch(r"(gstgpufft\.)?(Pipeline|run)", ast.unparse(function)):
                    yield line.split()


def parse_error(pipeline):
    """What is wrong with a pipeline's elements, properties, values or links. It is not started."""
    words = []
    for word in pipeline:
        # An element that this machine lacks may take and give anything.
        words += ["fakesink", "fakesrc"] if [word] == absent_elements(word) else [word]
    parser = build_folder() / "tests" / "docs" / "parse-pipeline"
    done = subprocess.run([parser, *words], capture_output=True, text=True, timeout=60)
    return done.stderr or done.returncode


@by_place([block for block in BLOCKS if block.is_command and not block.runs_on("cpu")])
def test_a_block_that_does_not_run_everywhere_parses(block):
    code = with_stand_ins(block.code)
    if absent := {"dectrissrc", "slssrc"} & {*absent_elements(code)}:
        pytest.skip(f"no {absent.pop()}")
    if block.language == "python":
        pipelines = list(python_pipelines(code))
    else:
        subprocess.run(["bash", "-n", "-c", code], check=True)
        pipelines = []
        for program, *arguments in shell_commands(code):
            if program == "gst-launch-1.0":
                pipelines.append([word for word in arguments if not word.startswith("-")])
            elif re.match(r"(scripts|bench|tests|examples|\.ci)/", program):
                assert os.access(CHECKOUT / program, os.X_OK), program
    for pipeline in pipelines:
        assert not parse_error(pipeline), pipeline


@pytest.mark.parametrize(
    "line", ["gpuftt", "gpufft layuot=half", "gpufft layout=halve", "pixelhist ! gpufft"]
)
def test_the_parser_finds_a_mistake(line):
    assert parse_error(line.split())


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "- A list:\n  ```sh\n  (sleep 0.2; false) &\n  ```",
        "<!-- fails -->\n```sh\ntrue\n```",
        "```sh\necho WARNING\n```",
        "```python\nprint(1)\n```\n\n<!-- output -->\n```text\n2\n```",
        "```sh\n: slssrc port=30001\n```",
        "```sh\n: sls://localhost:30001\n```",
    ],
)
def test_the_runner_finds_a_mistake(text, tmp_path, backend):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        Page(tmp_path / "page.md", tmp_path, backend).run()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[name].read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[name].parent / (file or name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
