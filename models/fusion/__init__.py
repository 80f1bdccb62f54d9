"""The RGB-D fusion network, which finds the joints and limbs of everyone in a frame."""
