"""The lexical stack of Al Saied et al. (2018), over a given parse."""
