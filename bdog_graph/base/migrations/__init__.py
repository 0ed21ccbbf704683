"""All that knows of older stored formats. Nothing that a release wrote is ever overwritten.

Values are brought up to date each time that they are read. A debate that stands before a node that
no longer exists gets one new checkpoint when it is resumed. So a kill can leave nothing half done.
"""
