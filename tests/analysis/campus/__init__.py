"""The smart campus of Ibrhim et al., and their joint-behaviour check as a baseline."""
