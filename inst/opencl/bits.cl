// For kernels that hold a value of any type as the bits of a ulong.
#define AS_int(bits) as_int((uint)(bits))
#define AS_long(bits) as_long(bits)
#define AS_float(bits) as_float((uint)(bits))
#define AS_double(bits) as_double(bits)
#define BITS_OF_int(x) as_uint(x)
#define BITS_OF_long(x) as_ulong(x)
#define BITS_OF_float(x) as_uint(x)
#define BITS_OF_double(x) as_ulong(x)
