"""An Arrow schema with table qualifiers and a name index, modelled on Apache DataFusion's."""

from dfschema._index import Column, TableReference
from dfschema.schema.dependencies import FunctionalDependency
from dfschema.schema.dfschema import DFSchema
from dfschema.schema.diff import SchemaDiff

__all__ = ["Column", "DFSchema", "FunctionalDependency", "SchemaDiff", "TableReference"]
