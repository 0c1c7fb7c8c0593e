"""Threads, forks, interrupts and progress."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import witena

unix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_results_do_not_depend_on_threads(estimator, waves):
    X, y = waves(700)
    with ThreadPoolExecutor(3) as callers:
        one, two, five = callers.map(
            lambda threads: clone(estimator).set_params(threads=threads).fit(X, y).predict(X), [1, 2, 5]
        )
    assert_array_equal([two, five], [one, one])


def test_python_runs_during_a_fit(waves):
    fitting, ticks = threading.Thread(target=witena.GPRegressor().fit, args=waves(1500)), 0
    fitting.start()
    while fitting.is_alive():
        fitting.join(0.001)
        ticks += 1
    assert ticks > 20


def refit(arguments):
    model, X, y = arguments
    return clone(model).fit(X, y).predict(X)


@unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_has(estimator, waves):
    X, y = waves(700)
    expected = estimator.fit(X, y).predict(X)
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert_array_equal(children.map_async(refit, [(estimator, X, y)] * 2).get(120), [expected] * 2)


@unix
def test_ctrl_c_ends_a_long_fit_and_the_next_one_works():
    script = """
import numpy as np, witena
X = np.random.default_rng(0).random((7000, 5))
model = witena.GPRegressor(progress=True)
try:
    model.fit(X, np.sin(9 * X).sum(axis=1))
except KeyboardInterrupt:
    print("interrupted", hasattr(model, "kernel_"), model.fit(X[:50], X[:50, 0]).score(X, X[:, 0]) > 0.99)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        assert any("Training" in line for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=120)[0] == "interrupted False True\n"


def test_progress_shows_only_on_request(waves, capfd):
    witena.Regressor().fit(*waves(50))
    assert capfd.readouterr() == ("", "")
    witena.Regressor(progress=True).fit(*waves(50))
    assert capfd.readouterr().err.rsplit("\r")[-1].startswith("Fitted")


def test_the_command_gives_its_exit_status_and_needs_no_scikit_learn(command):
    assert (command("--version").stdout, command("fit").returncode) == (f"witena {witena.__version__}\n", 2)
    subprocess.run(
        [sys.executable, "-c", "import sys, witena.__main__; assert 'sklearn' not in sys.modules"], check=True
    )
