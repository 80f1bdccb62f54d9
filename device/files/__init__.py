"""Sources on disk: folders of images, videos, NTU RGB+D samples and the demo."""
