format: jb-book
root: index
parts:
  - caption: Chapters
    chapters:
      - glob: chapters/[0-9]*
  - caption: Assignments
    chapters:
      - glob: exercises/*/[0-9]*
  - caption: Appendices
    chapters:
      - file: appendices/setup
      - file: appendices/notation
      - file: appendices/glossary
      - file: appendices/data
      - file: appendices/library
        sections:
          - file: appendices/library/your_data
          - file: appendices/library/intervals
          - file: appendices/library/hierarchies
          - file: appendices/library/bayes
          - file: appendices/library/twfe
          - file: appendices/library/event_studies
          - file: appendices/library/covariates
          - file: appendices/library/monte_carlo
          - file: appendices/library/instruments
          - file: appendices/library/tables
      - file: appendices/r_and_stata
      - file: appendices/references
