"""The file formats that hold sentences and documents."""
