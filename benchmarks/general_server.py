"""Unmask's own int8 engine under LitServe, so that only the serving differs."""

import sys
from typing import Any

import litserve

from unmask import Moderator
from unmask.encoders.cpus import usable_cpus
from unmask.encoders.onnx_backend import OnnxBackend


class Classify(litserve.LitAPI):  # type: ignore[misc, unused-ignore]
    def setup(self, device: str) -> None:
        self._moderator = Moderator.load(device="cpu", threads=1)

    def predict(self, requests: list[dict[str, str]]) -> list[dict[str, Any]]:
        return [verdict.to_dict() for verdict in self._moderator.classify(request["text"] for request in requests)]


if __name__ == "__main__":
    api = Classify(max_batch_size=OnnxBackend.budget.rows, batch_timeout=0.002, api_path="/classify")
    server = litserve.LitServer(api, accelerator="cpu", workers_per_device=usable_cpus(), healthcheck_path="/health/ready")
    server.run(host="127.0.0.1", port=int(sys.argv[-1]), num_api_servers=1, log_level="error", generate_client_file=False)
