import json
import os
from pathlib import Path

import pytest
import yaml
from programs import built, output_of

from servers import ROOT
from unmask.cli.classify import classify
from unmask.serving.settings import Settings


def test_the_alerts_fire_when_they_should():
    output_of("promtool", "check", "config", "monitoring/prometheus.yml")
    output_of("promtool", "test", "rules", "tests/deployment/alert_cases.yml")


def test_promtool_accepts_the_metrics(server):
    server.classify(["you 1diot", "Сегодня мы работали в саду."])
    output_of("promtool", "check", "metrics", input=server.get("/metrics").text)


@pytest.mark.parametrize("variants", [(), ("gpu",), ("own-model",), ("own-policy",), ("gpu", "own-model", "own-policy")])
def test_compose_accepts_each_variant(variants):
    files = [part for name in variants for part in ("-f", f"compose/{name}.yml")]
    env = os.environ | {"MODEL": "./tests/fixtures/format_1/model", "POLICY_FOLDER": "./examples"}
    config = output_of(
        "docker-compose", "-f", "docker-compose.yml", *files, "--profile", "train", "config", "--format", "json", env=env
    )
    services = json.loads(config)["services"]
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert all(Path(volume["source"]).exists() for volume in service.get("volumes", ()) if volume["type"] == "bind")
    assert services["unmask"]["build"]["target"] == ("cuda" if "gpu" in variants else "cpu")
    assert {name.removeprefix("UNMASK_").lower() for name in services["unmask"]["environment"]} <= set(Settings.model_fields)


@pytest.mark.parametrize("overlay", ["cpu", "gpu"])
def test_an_overlays_variables_are_settings_and_its_grace_period_covers_the_drain(k8s_with_components, overlay):
    objects = built(k8s_with_components / "overlays" / overlay)
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    variables = [each for each in pod["containers"][0]["env"] if "value" in each]
    settings = Settings(**{each["name"].removeprefix("UNMASK_").lower(): each["value"] for each in variables})
    assert pod["terminationGracePeriodSeconds"] > settings.drain_delay_seconds + settings.read_seconds + settings.deadline_seconds
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load((ROOT / "monitoring/alerts.yml").read_text())


def test_a_changed_policy_changes_the_pods(k8s_with_components):
    before = built(k8s_with_components / "overlays/cpu")["Deployment"]["spec"]["template"]
    (k8s_with_components / "base/policy.toml").write_text("format_version = 1\nignore = ['profanity']")
    assert built(k8s_with_components / "overlays/cpu")["Deployment"]["spec"]["template"] != before


def test_the_ray_job_is_a_command_that_exists_and_every_pod_sees_its_files():
    job = built(ROOT / "k8s/archive")["RayJob"]["spec"]
    arguments = job["entrypoint"].removeprefix("python -m unmask classify ").split()
    options = classify.make_context("classify", arguments).params
    (workers,) = job["rayClusterSpec"]["workerGroupSpecs"]
    head, worker = (group["template"]["spec"]["containers"][0] for group in (job["rayClusterSpec"]["headGroupSpec"], workers))
    assert options["resume"] and options["workers"] == workers["replicas"] * int(worker["resources"]["limits"]["cpu"])
    for container in (head, worker):
        assert container["image"] == "unmask:ray" and options["out"].is_relative_to(container["volumeMounts"][0]["mountPath"])
