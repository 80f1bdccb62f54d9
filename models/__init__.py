"""What is learned: skeletons as data, torch modules and the weights store."""
