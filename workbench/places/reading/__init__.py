"""The files of `workbench rank` are read into tables here.

`files` is the way in. It hands ordinary check-in files to the importer's parser, and Kaggle's
format to `kaggle`, which reads it through `batches`.
"""
