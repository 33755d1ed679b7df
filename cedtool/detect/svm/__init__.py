"""The paper's detector: a linear SVM on the histograms of segments."""
