import shutil

import pytest

from servers import ROOT


@pytest.fixture
def k8s_with_components(tmp_path):
    """A copy in which both overlays have their optional parts switched on, as their comments show."""
    copy = shutil.copytree(ROOT / "k8s", tmp_path / "k8s")
    for overlay in copy.glob("overlays/*/kustomization.yaml"):
        overlay.write_text(overlay.read_text().replace("# components:", "components:"))
    return copy
