"""`make gpu-check`: builds for the card at hand, times, tests, sanitizes, and adds to a report."""

import argparse
import contextlib
import importlib.util
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The most valuable first, each with its share of the time that the build leaves.
STAGES = {"build": 0, "bench": 5, "test": 5, "sanitize": 2}
PYTEST = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", "--tb=short"]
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
        yield (
            [
                "cmake",
                "--build",
                build,
                "--parallel",
                len(os.sched_getaffinity(0)),
                "--",
                "--quiet",
            ],
            {},
        )
        yield [sys.executable, "-m", "xla_ops"], {}
    elif stage == "test":
        workers = min(len(os.sched_getaffinity(0)) // 2, 8)
        spread = ["-n", workers] if workers > 1 and importlib.util.find_spec("xdist") else []
        yield [*PYTEST, "tests/gpu", "--device", "cpu" if rehearse else "cuda"], {}
        yield [*PYTEST, *operators, *spread], {}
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


def run(command, environment, seconds, say):
    """Whether it passed in time. Its output goes to `say` as it comes."""
    command = [*map(str, command)]
    say(f"```\n$ {shlex.join(command)}")
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    try:
        process = subprocess.Popen(command, cwd=ROOT, env=environment, process_group=0, **pipes)
    except FileNotFoundError:
        say(f"{command[0]} is not on the PATH\n```")
        return False

    def stop():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    start, timer = time.monotonic(), threading.Timer(max(seconds, 0), stop)
    timer.start()
    try:
        for line in process.stdout:
            say(line.rstrip("\n"))
        passed = process.wait() == 0
    finally:
        timer.cancel()
        stop()
    say("```" if time.monotonic() - start < seconds else f"Stopped after {seconds:.0f} s\n```")
    return passed


def run_stage(steps, environment, deadline, is_in_order, say):
    """Steps in order need one another, so each may take all the time."""
    passes = []
    for number, (command, more) in enumerate(steps):
        seconds = (deadline - time.monotonic()) / (1 if is_in_order else len(steps) - number)
        passes.append(run(command, environment | more, seconds, say))
        if is_in_order and not passes[-1]:
            break
    return all(passes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}; all by default")
    parser.add_argument("--rehearse", action="store_true", help="use the CPU in place of a GPU")
    parser.add_argument("--out", type=Path, help="the folder of the report")
    parser.add_argument("--minutes", type=float, default=8, help="the time for everything")
    options = parser.parse_args()
    end = time.monotonic() + 60 * options.minutes
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no stage is called {', '.join(unknown)}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    card, architecture = REHEARSED_CARD if options.rehearse else find_card()
    folder = ROOT / "build" / ("gpu-rehearsal" if options.rehearse else "gpu-check")
    build, report = folder / sys.implementation.cache_tag, (options.out or folder) / "report.md"
    search_path = filter(None, [str(build), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONUNBUFFERED": "1"}
    report.parent.mkdir(parents=True, exist_ok=True)

    def say(line):
        print(line, flush=True)
        with report.open("a") as file:
            print(line, file=file)

    say(f"# gpu-check on {card}, {time.strftime('%F %T')}")
    # Always with the build, which is quick if nothing has changed.
    left, failed = [s for s in STAGES if s in ("build", *(options.stages or STAGES))], []
    while left and "build" not in failed:
        shares, stage, start = sum(map(STAGES.get, left)), left.pop(0), time.monotonic()
        say(f"## {stage}")
        steps, is_build = (
            [*commands(stage, build, architecture, options.rehearse)],
            stage == "build",
        )
        deadline = end if is_build else start + STAGES[stage] / shares * (end - start)
        failed += [] if run_stage(steps, environment, deadline, is_build, say) else [stage]
        verdict = "FAILED" if stage in failed else "passed"
        say(f"{stage} {verdict} in {time.monotonic() - start:.0f} s")
    outcome = f"FAILED in {', '.join(failed)}" if failed else "passed"
    say(f"gpu-check on {card}: {outcome}. The report is {report}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
