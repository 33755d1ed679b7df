"""The methods that Chu et al. (IJCV 2017) compare with. They assume that no frame is missing."""
