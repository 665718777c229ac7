"""Is attention an explanation for this model?"""
