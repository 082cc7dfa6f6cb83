"""Real Spark, with the settings of docs/spark.md: two executors on loopback, on the stand-in."""

import json
import shutil
import sys

import pytest

from support import BUILD, DEPS, FINDINGS_STATUS, HERE, ROOT, STANDIN, run


def test_one_finding_names_both_executors(tmp_path):
    spark = DEPS / "spark/pyspark"
    if not spark.exists() or not shutil.which("javac"):
        pytest.skip("needs PySpark and a JDK")
    sources = [HERE / "samples/SparkJob.java", ROOT / "tests/hosts/JniHost.java"]
    run("javac", "-proc:none", "-cp", spark / "jars/*", "-d", tmp_path, *sources, status=0)
    run("jar", "cf", "job.jar", "SparkJob.class", "JniHost.class", cwd=tmp_path, status=0)

    # Workers write below SPARK_HOME, so the job gets one of its own.
    for name in ("bin", "jars"):
        (tmp_path / name).symlink_to(spark / name)
    logs = tmp_path / "logs"
    settings = {
        "executorEnv.LD_PRELOAD": BUILD / "lib/libstreamsan.so",
        "executorEnv.STREAMSAN_OPTIONS": f"log_dir={logs}:fail_on=never:expect=per-thread",
        "executorEnv.FAULT": 1,
        # With one core each, and both there before the job starts, each executor gets one task.
        "cores.max": 2,
        "scheduler.minRegisteredResourcesRatio": 1,
        "scheduler.maxRegisteredResourcesWaitingTime": "5min",
        "executor.memory": "512m",
        "executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "driver.host": "127.0.0.1",
        "ui.enabled": "false",
        "local.dir": tmp_path,
    }
    run(
        spark / "bin/spark-submit",
        "--master=local-cluster[2,1,512]",
        "--class=SparkJob",
        *(f"--conf=spark.{name}={value}" for name, value in settings.items()),
        "job.jar",
        BUILD / "cuda/standin-static/hosts/libjni.so",
        cwd=tmp_path,
        status=0,
        SPARK_HOME=tmp_path,
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
    )

    merged = tmp_path / "merged.json"
    report = run(BUILD / "bin/streamsan", "report", f"--json={merged}", logs)
    assert report.returncode == FINDINGS_STATUS
    (finding,) = json.loads(merged.read_text())["findings"]
    assert sorted(finding["labels"]) == ["executor 0", "executor 1"]
    assert report.stdout.count("error: wrong-stream") == 1 and "fill_runtime.c:" in report.stdout
    assert "executor 0" in report.stdout and "executor 1" in report.stdout


@pytest.mark.parametrize(
    ("main_class", "options", "label"),
    [
        ("org.apache.spark.executor.CoarseGrainedExecutorBackend", [], "executor 7"),
        ("org.apache.spark.executor.CoarseGrainedExecutorBackend", ["--label=own"], "own"),
        ("org.example.Other", [], None),
    ],
)
def test_a_python_worker_takes_its_executors_label(tmp_path, main_class, options, label):
    script = f'SPARK_LOCAL_DIRS=/ "{sys.executable}" -m standin; exit'
    executor = ["sh", "-c", script, main_class, "--executor-id", "7"]
    merged = tmp_path / "merged.json"
    run(BUILD / "bin/streamsan", f"--json={merged}", *options, *executor, status=0, **STANDIN)
    assert [each["label"] for each in json.loads(merged.read_text())["processes"]] == [label]
