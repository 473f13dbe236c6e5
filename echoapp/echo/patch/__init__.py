"""The `patch` method of Nascimento and Carneiro: rigid classifiers at three scales, then a regressor on profiles."""
