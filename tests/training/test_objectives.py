import math

import numpy as np
import pytest
import torch

from unmask_training.encoder.encoder import load_encoder
from unmask_training.objectives.cutoff import cutoff_mask, disagreement
from unmask_training.objectives.dual_encoder import Batch, DualEncoder
from unmask_training.objectives.infonce import pair_loss_by_row, supervised_infonce
from unmask_training.objectives.memory_bank import MemoryBank
from unmask_training.objectives.simcse import SimCse, TextBatch
from unmask_training.recipes.recipe import EncoderSettings, ObjectiveSettings

KEYS = torch.tensor([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]])
ROWS = [[0, 10 + number, 20 + number, 30 + number, 2] for number in range(9)]
BATCH = Batch([0, 1], ROWS[:2], np.eye(2, dtype=bool), ROWS[2:4], [0, 1], np.zeros((2, 0), np.float32), [])
BENIGN = np.array([True, False])


@pytest.fixture
def encoder(tiny_encoder):
    return lambda dropout=0.0: load_encoder(EncoderSettings(name=str(tiny_encoder), dropout=dropout), 64)[0].train()


def loss_of(positives, temperature=0.5):
    queries = torch.tensor([[1.0, 0.0], [0.0, 1.0]], requires_grad=True)
    loss, _ = supervised_infonce(queries, KEYS, torch.tensor(positives, dtype=torch.bool), temperature)
    loss.backward()
    return loss.item(), queries.grad


# At a temperature of 0.5 the two queries' logits are (2, 0, -2) and (0, 2, 0).
E2 = math.exp(2)
FIRST_TOTAL, SECOND_TOTAL = E2 + 1 + 1 / E2, E2 + 2


def test_the_loss_on_a_case_worked_out_by_hand():
    expected = -(math.log(E2 / FIRST_TOTAL) + math.log(1 / SECOND_TOTAL)) / 2
    assert loss_of([[1, 0, 0], [0, 0, 1]])[0] == pytest.approx(expected)


def test_candidate_labels_are_summed_inside_the_logarithm_and_a_query_with_no_positive_is_skipped():
    assert loss_of([[0, 1, 1], [0, 0, 0]])[0] == pytest.approx(-math.log((1 + 1 / E2) / FIRST_TOTAL))


def test_a_batch_with_no_positives_has_a_zero_loss_with_a_gradient():
    loss, gradient = loss_of([[0, 0, 0], [0, 0, 0]])
    assert loss == 0 and gradient.abs().sum() == 0


def test_a_disputed_row_owes_half_its_mass_to_each_side():
    positives, side = torch.tensor([[True, True, False]]), torch.tensor([True, False, False])
    loss, _ = supervised_infonce(KEYS[:1], KEYS, positives, 0.5, side)
    assert loss.item() == pytest.approx(-(math.log(2 * E2 / FIRST_TOTAL) + math.log(2 / FIRST_TOTAL)) / 2)


def test_a_category_that_nobody_judged_adds_no_loss():
    losses = pair_loss_by_row(torch.tensor([[2.0, 2.0, 9.0]]), torch.tensor([[1.0, 0.0, math.nan]]))
    assert losses.tolist() == pytest.approx([math.log(1 + 1 / E2) + math.log(1 + E2)])


def test_early_layers_teach_only_the_layers_up_to_them(encoder):
    gradients = []
    for layers in ((), (1,)):
        objective = DualEncoder(encoder(), ObjectiveSettings(early_layers=layers), BENIGN)
        objective(BATCH)[0].backward()
        gradients.append([layer.output.dense.weight.grad for layer in objective.unsupervised.transformer.encoder.layer])
    assert list(map(torch.allclose, *gradients)) == [False, True]


def test_a_tiny_temperature_stays_finite():
    loss, gradient = loss_of([[0, 0, 1], [0, 1, 0]], temperature=1e-6)
    assert loss == pytest.approx(1e6) and gradient.isfinite().all()


def test_both_encoders_learn_and_share_no_weights(encoder):
    objective = DualEncoder(encoder(), ObjectiveSettings(), BENIGN)
    objective(BATCH)[0].backward()
    pair = (objective.supervised, objective.unsupervised)
    assert all(each.transformer.encoder.layer[0].output.dense.weight.grad.abs().sum() > 0 for each in pair)
    assert set.isdisjoint(*({weight.data_ptr() for weight in each.parameters()} for each in pair))


def test_unsupervised_simcse_pairs_two_dropout_passes(encoder):
    objective = SimCse(encoder(dropout=0.3), ObjectiveSettings(temperature=0.05))
    torch.manual_seed(1)
    first, second = objective.encoder(ROWS), objective.encoder(ROWS)
    torch.manual_seed(1)
    loss, _ = objective(TextBatch(list(range(9)), ROWS, ROWS, []))
    assert not torch.allclose(first, second)
    assert loss.item() == pytest.approx(torch.nn.functional.cross_entropy(first @ second.T / 0.05, torch.arange(9)).item(), 1e-4)


def test_supervised_simcse_holds_every_positive_and_hard_negative_in_the_denominator(encoder):
    objective = SimCse(encoder(), ObjectiveSettings(temperature=0.05))
    logits = objective.encoder(ROWS[:3]) @ objective.encoder(ROWS[3:]).T / 0.05
    loss, _ = objective(TextBatch([0, 1, 2], ROWS[:3], ROWS[3:6], ROWS[6:]))
    assert loss.item() == pytest.approx(torch.nn.functional.cross_entropy(logits, torch.arange(3)).item(), 1e-4)


def test_the_memory_bank_follows_slowly_and_keeps_the_newest_keys(encoder):
    leader = encoder()
    bank = MemoryBank(leader, size=4, momentum=0.9)
    led, follower = (each.transformer.encoder.layer[0].output.dense.bias for each in (leader, bank.encoder))
    led.data += 1
    bank.push(leader, ROWS[:3], [0, 1, 2])
    assert follower.tolist() == pytest.approx([0.1] * 32)
    newest = bank.push(leader, ROWS[3:6], [3, 4, 5])
    keys, tags = bank.past()
    assert tags.tolist() == [3, 4, 5, 0] and torch.equal(keys[:3], newest) and not keys.requires_grad


def test_queued_keys_are_negatives_in_later_steps(encoder):
    objective = SimCse(encoder(), ObjectiveSettings(memory_bank_keys=8))
    alone = TextBatch([0], ROWS[:1], ROWS[:1], [])
    assert objective(alone)[0] == 0
    objective(TextBatch([1], ROWS[1:2], ROWS[1:2], []))
    assert objective(alone)[0] > 0


def test_cutoff_zeroes_tokens_features_or_one_span():
    tokens, features, span = (cutoff_mask(kind, [22], 10, 0.2)[0] == 0 for kind in ("token", "feature", "span"))
    assert tokens.all(dim=1).sum() == 4 == tokens.any(dim=1).sum() and not tokens[[0, -1]].any()
    assert features.all(dim=0).sum() == 2 == features.any(dim=0).sum()
    assert span.all(dim=1).nonzero().flatten().diff().tolist() == [1, 1, 1]


def test_cutoff_adds_the_views_kl_divergence(encoder):
    sure, unsure = torch.tensor([[0.9, 0.1]]), torch.tensor([[0.5, 0.5]])
    by_hand = (0.9 * math.log(0.9 / 0.7) + 0.1 * math.log(0.1 / 0.3) + 0.5 * math.log(0.5 / 0.7) + 0.5 * math.log(0.5 / 0.3)) / 2
    assert disagreement([sure.log(), unsure.log()]).item() == pytest.approx(by_hand, 1e-4)
    losses = []
    for weight in (0, 100):
        objective = DualEncoder(
            encoder(), ObjectiveSettings(cutoff=("span",), cutoff_share=0.5, consistency_weight=weight), BENIGN
        )
        torch.manual_seed(0)
        losses.append(objective(BATCH)[0].item())
    assert losses[1] > losses[0]
