- id: dfschema-check
  name: dfschema check
  description: Checks each SQL file by itself. Give the tables with --schema in args.
  entry: dfschema check
  language: python
  types: [sql]
- id: dfschema-check-project
  name: dfschema check --project
  description: Checks all the SQL files together. Give the folder with --project in args.
  entry: dfschema check
  args: [--project, .]
  language: python
  types: [sql]
  pass_filenames: false
