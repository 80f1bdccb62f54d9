"""The 133 points of COCO-WholeBody, and the graph networks over them."""
