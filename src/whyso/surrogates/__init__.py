"""Fitting readable models to weighted yes/no data: linear models, trees and rule lists."""
