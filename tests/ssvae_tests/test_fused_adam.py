import keras
import numpy as np
import tensorflow as tf

from ssvae.training.fused_adam import FusedAdam


def test_it_takes_the_steps_of_keras_own():
    ends = []
    for kind in (FusedAdam, keras.optimizers.Adam):
        weight, optimizer = keras.Variable(np.ones(5, "float32")), kind(0.1, weight_decay=0.3)
        for gradient in np.random.default_rng(0).normal(size=(4, 5)):
            optimizer.apply([tf.constant(gradient, tf.float32)], [weight])
        ends.append(weight.numpy())
    np.testing.assert_allclose(*ends, rtol=1e-5)
