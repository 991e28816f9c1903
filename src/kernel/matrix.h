// The model of the matrix instructions, for the host compiler. It follows host.h.
