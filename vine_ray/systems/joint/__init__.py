"""The joint parser of Constant and Nivre (2016), and its rivals in Nivre's talk."""
