"""`make gpu-check`: builds for the card at hand, tests, sanitizes, times, and writes one report."""

import argparse
import importlib.util
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
STAGES = ("build", "test", "sanitize", "bench")
PYTEST = [sys.executable, "-m", "pytest", "-q"]
REHEARSED_CARD = "no GPU (a rehearsal on the CPU)", "90"

# In a process of its own, so that this one holds no GPU memory.
FIND_CARD = """
import jax, torch
assert torch.cuda.is_available(), f"PyTorch {torch.__version__} finds no GPU"
assert jax.default_backend() == "gpu", f"JAX {jax.__version__} finds no GPU"
print(torch.cuda.get_device_name(), "%d%d" % torch.cuda.get_device_capability(), sep="|")
"""


def find_card():
    found = subprocess.run([sys.executable, "-c", FIND_CARD], capture_output=True, text=True)
    if found.returncode != 0:
        reason = found.stderr.strip().rpartition("\n")[2]
        sys.exit(f"gpu-check needs a GPU ({reason}). REHEARSE=1 runs its steps on the CPU.")
    return found.stdout.strip().rpartition("\n")[2].split("|")


def commands(stage, build, architecture, rehearse):
    """Each with what it adds to the environment."""
    operators = ["tests/operators", "--platform", "emulator" if rehearse else "gpu"]
    if stage == "build":
        options = {
            "XLA_OPS_CUDA": "ON",
            "CMAKE_CUDA_ARCHITECTURES": f"{architecture}-real",
            "CMAKE_CUDA_FLAGS": "-lineinfo",
            "Python_EXECUTABLE": sys.executable,
        }
        yield ["cmake", "-B", build, "-GNinja", *(f"-D{k}={v}" for k, v in options.items())], {}
        yield ["cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0))], {}
        yield [sys.executable, "-m", "xla_ops"], {}
    elif stage == "test":
        workers = min(len(os.sched_getaffinity(0)) // 2, 8)
        spread = ["-n", workers] if workers > 1 and importlib.util.find_spec("xdist") else []
        yield [*PYTEST, *operators, *spread], {}
        yield [*PYTEST, "tests/gpu", "--device", "cpu" if rehearse else "cuda"], {}
    elif stage == "sanitize":
        # With no caching, each tensor is an allocation whose bounds memcheck knows.
        settings = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "JAX_PLATFORMS": "cpu"}
        tests = [*PYTEST, *operators, "-k", "(test_float_types or test_operand_types) and torch-"]
        for tool in ("memcheck", "racecheck"):
            sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1]
            sanitizer += ["--kernel-name", "kns=xla_ops", "--report-api-errors", "no"]
            yield ([] if rehearse else sanitizer) + tests, settings
    else:
        yield [sys.executable, "-m", "benchmarks.cuda", *(["--rehearse"] if rehearse else [])], {}


def run(command, environment):
    """Whether it passed, and the end of its output as Markdown."""
    command, lines = [*map(str, command)], []
    print("$", shlex.join(command), flush=True)
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line)
        passed = process.returncode == 0
    except FileNotFoundError:
        passed, lines = False, [f"{command[0]} is not on the PATH\n"]
        print(*lines)
    return passed, f"```\n$ {shlex.join(command)}\n{''.join(lines[-80:])}```\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}; all by default")
    parser.add_argument("--rehearse", action="store_true", help="use the CPU in place of a GPU")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no stage is called {', '.join(unknown)}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    card, architecture = REHEARSED_CARD if options.rehearse else find_card()
    folder = ROOT / "build" / ("gpu-rehearsal" if options.rehearse else "gpu-check")
    build = folder / sys.implementation.cache_tag
    search_path = filter(None, [str(build), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONUNBUFFERED": "1"}

    folder.mkdir(parents=True, exist_ok=True)
    report, failed = [f"# gpu-check on {card}\n"], []
    for stage in options.stages or STAGES:
        if stage != "build" and ("build" in failed or not any(build.glob("xla_ops_ffi.*.so"))):
            sys.exit(f"gpu-check: the {stage} stage needs the build stage to have passed")
        start = time.monotonic()
        steps = commands(stage, build, architecture, options.rehearse)
        passes, logs = zip(*(run(step, environment | more) for step, more in steps), strict=True)
        failed += [] if all(passes) else [stage]
        verdict = "passed" if all(passes) else "FAILED"
        report += [f"## {stage}: {verdict} in {time.monotonic() - start:.0f} s\n", *logs]
        (folder / "report.md").write_text("\n".join(report))
    outcome = f"FAILED in {', '.join(failed)}" if failed else "passed"
    print(f"gpu-check on {card}: {outcome}. The report is {folder / 'report.md'}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
