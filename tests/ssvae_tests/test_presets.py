import pytest

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary
from ssvae.models.networks import build_network
from ssvae.settings.presets import make_settings
from ssvae.settings.sizing import resolve


def preset(name, **choices):
    return resolve(
        make_settings({"preset": name, "model": "ssvae"}, choices), DataSummary.of(["a", "b", None])
    )


def test_paper_preset_follows_section_vi_a():
    settings = preset("paper")
    ssvae, training = settings.ssvae, settings.training
    assert (ssvae.embedding_dim, ssvae.units, ssvae.latent_dim) == (300, 512, 50)
    assert (ssvae.classifier, ssvae.pooling, ssvae.decoder) == ("lstm", "last", "clstm2")
    assert (ssvae.dropout, ssvae.word_dropout, ssvae.alpha) == (0.5, 0.5, 2.0)
    assert ssvae.batch_norm and ssvae.kl_annealing and ssvae.per_token_reward
    assert not (ssvae.label_bias or ssvae.reweighting or ssvae.pretraining_epochs)
    assert (ssvae.class_prior, ssvae.estimator) == ("uniform", "exact")
    assert 5 <= ssvae.cell_clip <= 10
    assert (training.learning_rate, training.clip_value, training.clip_norm) == (3e-4, 10, 25)
    assert not (training.decay or training.weight_decay or training.warmup_steps)
    assert settings.text.vocabulary_size == 20_000
    assert settings.text.window == settings.text.max_length == 400


def test_paper_preset_follows_the_poster():
    settings = preset("paper", model="nvdm")
    nvdm = settings.nvdm
    assert (nvdm.hidden_units, nvdm.latent_dim, nvdm.classifier) == (500, 50, "mlp")
    assert nvdm.softmax_labels
    assert settings.text.vocabulary_size == 10_000


def test_presets_follow_table_ix():
    regular, sparse = preset("regular").ssvae, preset("sparse").ssvae
    assert (regular.decoder, regular.reweighting) == ("clstm2", False)
    assert (sparse.decoder, sparse.reweighting, sparse.classifier) == ("clstm1", True, "attention")
    assert {regular.estimator, sparse.estimator} <= {"exact", "s2"}


def test_later_layers_win_over_earlier_ones_and_over_the_preset():
    first = {"ssvae": {"units": 7, "latent_dim": 3}}
    ssvae = make_settings(first, {"preset": "paper", "ssvae": {"units": 9}}).ssvae
    assert (ssvae.units, ssvae.latent_dim, ssvae.embedding_dim) == (9, 3, 300)
    assert first == {"ssvae": {"units": 7, "latent_dim": 3}}
    assert make_settings({"preset": "paper"}).ssvae.units == 512


@pytest.mark.parametrize(
    ("choices", "named"),
    [
        ({"preset": "huge"}, "preset"),
        ({"epoch": 3}, "epochs"),
        ({"ssvae": {"unit": 3}}, "ssvae.units"),
        ({"ssvae": {"dropout": 1}}, "ssvae.dropout"),
        ({"ssvae": {"units": {"size": 3}}}, "ssvae.units"),
        ({"ssvae": 3}, "ssvae"),
        ({"minutes": float("nan")}, "minutes"),
        ({"ssvae": {"estimator": "s2", "samples": 1}}, "ssvae.samples"),
    ],
)
def test_bad_setting_gets_one_line_that_names_it(choices, named):
    with pytest.raises(InputError, match=named) as raised:
        make_settings(choices)
    assert "\n" not in str(raised.value)


def test_the_regularisers_reach_the_network():
    settings = preset("sparse", ssvae={"perturbation": 2, "free_bits": 0.5, "units": 4})
    network = build_network(settings, 8, 2, False)
    assert (network.perturbation, network.free_bits) == (2, 0.5)
