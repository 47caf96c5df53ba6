"""Where samples come from: the dataset's folders and zips, its download, and FITS files."""
