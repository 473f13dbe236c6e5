"""A 3D active shape model of the heart, after Tölli et al.: built from label volumes and fitted to cine MR."""
