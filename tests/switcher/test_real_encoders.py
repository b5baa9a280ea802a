import numpy as np
import pytest

from tests.real_models import CHAT, ENCODER, downloaded
from tests.recorded import learnable, make_run
from thinkworth import Switcher
from thinkworth.switcher.encoders import Embedding, Encoder


@pytest.mark.parametrize("name", [CHAT, ENCODER])
def test_padding_changes_no_embedding_and_layers_differ(name):
    texts = ["What is 2 + 2?", "A much longer problem, about trains that leave at noon."]
    encoder = Encoder(Embedding(downloaded(name)))
    together = encoder.embed(texts)
    assert together[0] == pytest.approx(encoder.embed(texts[:1])[0], abs=1e-3)
    assert not np.allclose(together, Encoder(Embedding(name, layer=2)).embed(texts), atol=0.1)


def test_a_fine_tuned_encoder_learns_and_loads(cli):
    flags = ("--method", "bert", "--encoder", downloaded(ENCODER), "--epochs", 4)
    result = cli("train", make_run("run", learnable(range(60))), "--out", "switcher", *flags)
    assert result.status == 0, result.err
    hard, simple = Switcher.load("switcher").scores(["a hard tangled sum", "a simple plain sum"])
    assert hard > simple
