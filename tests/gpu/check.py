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
# The most valuable first, each with its share of the time that is left. Named alone, it gets all.
STAGES = {"build": 0, "device": 4, "bench": 4, "operators": 4, "sanitize": 2, "jax": 8}
# The last compiles some 1,500 programs, so it runs only if it is named.
USUAL_STAGES = [*STAGES][:-1]
PYTEST = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", "--tb=short"]
PYTEST += ["-p", "gpu.failures_at_once"]
# For a command to say what it has found, once it is interrupted.
GRACE_SECONDS = 10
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
    elif stage == "device":
        yield [*PYTEST, "tests/gpu", "--device", "cpu" if rehearse else "cuda"], {}
    elif stage in ("operators", "jax"):
        workers = min(len(os.sched_getaffinity(0)) // 2, 8)
        spread = ["-n", workers] if workers > 1 and importlib.util.find_spec("xdist") else []
        # Every case from PyTorch, and one of each test from JAX.
        usual = ["--size", "ci" if rehearse else "quick"]
        yield [*PYTEST, *operators, *spread, *(["-k", "jax-"] if stage == "jax" else usual)], {}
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
    """Gives "passed", "FAILED" or "UNFINISHED". Its output goes to `say` as it comes."""
    command = [*map(str, command)]
    say(f"```\n$ {shlex.join(command)}")
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    try:
        process = subprocess.Popen(command, cwd=ROOT, env=environment, process_group=0, **pipes)
    except FileNotFoundError:
        say(f"{command[0]} is not on the PATH\n```")
        return "FAILED"
    stopped, has_failure = threading.Event(), False

    def stop(how):
        stopped.set()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, how)

    timers = [
        threading.Timer(max(seconds - GRACE_SECONDS, 0), stop, [signal.SIGINT]),
        threading.Timer(max(seconds, 0), stop, [signal.SIGKILL]),
    ]
    for timer in timers:
        timer.start()
    try:
        for line in process.stdout:
            say(line.rstrip("\n"))
            has_failure |= line.startswith("FAILED")
        status, is_late = process.wait(), stopped.is_set()
    finally:
        for timer in timers:
            timer.cancel()
        stop(signal.SIGKILL)
    say("```")
    return "passed" if status == 0 else "UNFINISHED" if is_late and not has_failure else "FAILED"


def worst(verdicts):
    return min(verdicts, key=["FAILED", "UNFINISHED", "passed"].index)


def run_stage(steps, environment, deadline, is_in_order, say):
    """Steps in order need one another, so each may take all the time."""
    verdicts = []
    for number, (command, more) in enumerate(steps):
        seconds = (deadline - time.monotonic()) / (1 if is_in_order else len(steps) - number)
        verdicts.append(run(command, environment | more, seconds, say))
        if is_in_order and verdicts[-1] != "passed":
            break
    return worst(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}")
    parser.add_argument("--rehearse", action="store_true", help="use the CPU in place of a GPU")
    parser.add_argument("--out", type=Path, help="the folder of the report")
    parser.add_argument("--minutes", type=float, default=8, help="the time for everything")
    options = parser.parse_args()
    end = time.monotonic() + 60 * options.minutes
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no stage is called {', '.join(unknown)}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    # A shell's background job ignores it, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    card, architecture = REHEARSED_CARD if options.rehearse else find_card()
    folder = ROOT / "build" / ("gpu-rehearsal" if options.rehearse else "gpu-check")
    build, report = folder / sys.implementation.cache_tag, (options.out or folder) / "report.md"
    search_path = filter(None, [str(build), str(ROOT / "tests"), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONUNBUFFERED": "1"}
    report.parent.mkdir(parents=True, exist_ok=True)

    def say(line):
        print(line, flush=True)
        with report.open("a") as file:
            print(line, file=file)

    say(f"# gpu-check on {card}, {time.strftime('%F %T')}")
    # Always with the build, which is quick if nothing has changed.
    left, verdicts = [s for s in STAGES if s in ("build", *(options.stages or USUAL_STAGES))], {}
    while left and verdicts.get("build", "passed") == "passed":
        shares, stage, start = sum(map(STAGES.get, left)), left.pop(0), time.monotonic()
        say(f"## {stage}")
        steps = [*commands(stage, build, architecture, options.rehearse)]
        deadline = end if stage == "build" else start + STAGES[stage] / shares * (end - start)
        verdicts[stage] = run_stage(steps, environment, deadline, stage == "build", say)
        say(f"{stage} {verdicts[stage]} in {time.monotonic() - start:.0f} s")
        if verdicts[stage] == "UNFINISHED":
            say(f"Give it all the time with STAGES={stage}, and more with MINUTES.")
    outcome = ", ".join(f"{stage} {verdict}" for stage, verdict in verdicts.items())
    say(f"gpu-check on {card}: {outcome}. The report is {report}")
    sys.exit(worst(verdicts.values()) != "passed")


if __name__ == "__main__":
    main()
