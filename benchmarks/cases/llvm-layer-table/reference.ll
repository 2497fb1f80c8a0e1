@gate = global ptr @gate
