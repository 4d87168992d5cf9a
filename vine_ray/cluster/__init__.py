"""Ray Data and Ray Train: the only code that imports Ray.

Ray reads settings when it is imported, so entry points import it inside `runtime.ray_session`.
"""
