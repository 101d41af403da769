"""The papers' equations in float64 NumPy, for one unpadded text and one label at a time.

Only the weights come from the model under test. Equation numbers are Xu and Tan's.
"""

import copy

import numpy as np
from scipy.special import expit as sigmoid
from scipy.special import log_softmax, softmax

from keras_models.tokens import END_ID, START_ID


def lstm_step(gate_inputs, recurrent_kernel, h, c, added_to_cell=0.0, cell_clip=np.inf):
    """Eqs. 15 to 20. Without the last two arguments, the ordinary LSTM."""
    i, f, candidate, o = np.split(gate_inputs + h @ recurrent_kernel, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(candidate) + added_to_cell
    c = np.clip(c, -cell_clip, cell_clip)
    return sigmoid(o) * np.tanh(c), c


def kl_from_standard_normal(mean, log_scale):
    return (mean**2 + np.exp(2 * log_scale) - 1) / 2 - log_scale


class Weights:
    """A copy of a layer's weights, looked up by variable."""

    def __init__(self, layer):
        self.values = {id(each): each.numpy().astype(float) for each in layer.weights}

    def __getitem__(self, variable):
        return self.values[id(variable)]

    def moved(self, variable, step):
        moved = copy.copy(self)
        moved.values = {**self.values, id(variable): self[variable] + step}
        return moved

    def dense(self, layer, inputs):
        return inputs @ self[layer.kernel] + (self[layer.bias] if layer.use_bias else 0.0)

    def lstm(self, layer, inputs):
        cell = layer.cell
        h = c = np.zeros(cell.units)
        states = []
        for x in inputs:
            gate_inputs = x @ self[cell.kernel] + self[cell.bias]
            h, c = lstm_step(gate_inputs, self[cell.recurrent_kernel], h, c)
            states.append(h)
        return np.reshape(states, (-1, cell.units))

    def gru(self, layer, inputs):
        cell = layer.cell
        input_bias, recurrent_bias = self[cell.bias]
        h = np.zeros(cell.units)
        states = []
        for x in inputs:
            x_update, x_reset, x_new = np.split(x @ self[cell.kernel] + input_bias, 3)
            h_update, h_reset, h_new = np.split(h @ self[cell.recurrent_kernel] + recurrent_bias, 3)
            keep = sigmoid(x_update + h_update)
            h = keep * h + (1 - keep) * np.tanh(x_new + sigmoid(x_reset + h_reset) * h_new)
            states.append(h)
        return np.reshape(states, (-1, cell.units))

    def decoder_step(self, kind, cell, x, y, h, c):
        kernel, bias, recurrent = self[cell.kernel], self[cell.bias], self[cell.recurrent_kernel]
        if kind == "clstm1":  # eq. 14
            joined = np.vstack([kernel, self[cell.label_kernel]])
            return lstm_step(np.concatenate([x, y]) @ joined + bias, recurrent, h, c)
        if kind == "clstm2":  # eq. 19
            label_term = np.tanh(y @ self[cell.label_kernel])
            return lstm_step(x @ kernel + bias, recurrent, h, c, label_term, cell.cell_clip)
        return lstm_step(x @ kernel + bias, recurrent, h, c)

    def gaussian(self, posterior, features, noise):
        """Eqs. 7 to 9: z, and the KL of each unit."""
        mean = self.dense(posterior.mean, features)
        log_scale = self.dense(posterior.log_scale, features)
        return mean + np.exp(log_scale) * noise, kl_from_standard_normal(mean, log_scale)


def _summarise(states, pooling):
    if not len(states):
        return np.zeros(states.shape[1])
    return states[-1] if pooling == "last" else states.mean(axis=0)


class PaperSSVAE(Weights):
    def __init__(self, model, prior=(1 / 3, 1 / 3, 1 / 3), kl_weight=1.0, free_bits=0.0):
        super().__init__(model)
        self.model = model
        self.log_prior = np.log(prior)
        self.kl_weight = kl_weight
        self.free_bits = free_bits
        self.one_hot = np.eye(len(prior))

    def embed(self, text):
        return self[self.model.embedding.embeddings][list(text)]

    def classify(self, text):
        """`log q(y|x)`, and the attention if there is any."""
        return self.classify_embedded(self.embed(text))

    def classify_embedded(self, words):
        classifier = self.model.classifier
        if hasattr(classifier, "query"):  # eqs. 36 to 38
            states = self.gru(classifier.rnn, words)
            scores = self.dense(classifier.score, np.tanh(self.dense(classifier.query, states)))
            attention = softmax(scores[:, 0]) if len(words) else np.zeros(0)
            return log_softmax(self.dense(classifier.logits, attention @ states)), attention
        rnn = self.lstm if classifier.cell == "lstm" else self.gru  # eqs. 4 and 5
        summary = _summarise(rnn(classifier.rnn, words), classifier.pooling)
        hidden = np.tanh(self.dense(classifier.hidden, summary))
        return log_softmax(self.dense(classifier.logits, hidden)), None

    def encode(self, text, label, noise):
        """Eqs. 6 to 9."""
        encoder = self.model.encoder
        summary = _summarise(self.lstm(encoder.rnn, self.embed(text)), encoder.pooling)
        features = np.concatenate([summary, self.one_hot[label]])
        return self.gaussian(encoder.posterior, features, noise)

    def next_word_log_probabilities(self, text, label, z):
        """Eqs. 11 to 13: a distribution after the start, and after each word."""
        decoder, y = self.model.decoder, self.one_hot[label]
        output = decoder.softmax
        bias = self[output.bias] + (self[output.label_bias] @ y if output.class_count else 0.0)
        h = np.tanh(self.dense(decoder.start, np.concatenate([y, z])))
        c = np.zeros_like(h)
        rows = []
        for x in self.embed([START_ID, *text]):
            h, c = self.decoder_step(decoder.cell, decoder.rnn.cell, x, y, h, c)
            rows.append(log_softmax(self[output.kernel] @ h + bias))
        return np.array(rows)

    def bound_terms(self, text, label, noise):
        """Each word's `log p(x_t | x_<t, y, z)`, the end's included, and the rest of eq. 1."""
        z, kl = self.encode(text, label, noise)
        rows = self.next_word_log_probabilities(text, label, z)
        words = rows[np.arange(len(rows)), [*text, END_ID]]
        return words, self.log_prior[label] - self.kl_weight * np.maximum(kl, self.free_bits).sum()

    def bound(self, text, label, noise):
        """Eq. 1."""
        words, rest = self.bound_terms(text, label, noise)
        return words.sum() + rest

    def bounds(self, text, noise):
        return np.array([self.bound(text, label, noise) for label in range(len(self.one_hot))])

    def unlabeled_bound(self, text, noise):
        """Eq. 2."""
        log_q, _ = self.classify(text)
        return np.exp(log_q) @ (self.bounds(text, noise) - log_q)

    def total_objective(self, texts, labels, noises, gamma):
        """Eq. 3."""
        total = 0.0
        for text, label, noise in zip(texts, labels, noises, strict=False):
            if label < 0:
                total -= self.unlabeled_bound(text, noise)
            else:
                total -= self.bound(text, label, noise) + gamma * self.classify(text)[0][label]
        return total

    def rewards(self, text, noise, reweighting, per_token):
        """Eq. 24 or eq. 26 for every label, scaled back by the length unless `per_token`."""
        _, attention = self.classify(text)
        rewards = []
        for label in range(len(self.one_hot)):
            words, rest = self.bound_terms(text, label, noise)
            mean = attention / attention.sum() @ words[:-1] if reweighting else words.mean()
            rewards.append(mean * (1 if per_token else len(words)) + rest)
        return np.array(rewards)


def assert_is_gradient_of(function, weights, model, gradients):
    """Compare with central differences of `function(weights)`, along a random line per variable."""
    random, step = np.random.default_rng(0), 1e-5
    for variable, gradient in zip(model.trainable_weights, gradients, strict=True):
        line = random.standard_normal(variable.shape)
        ahead, behind = (function(weights.moved(variable, s * line)) for s in (step, -step))
        np.testing.assert_allclose(
            np.sum(gradient * line),
            (ahead - behind) / (2 * step),
            rtol=1e-3,
            atol=5e-5,
            err_msg=variable.path,
        )
