// The model of the matrix instructions, for the host compiler. It follows host.h.
// It reads the text of an asm statement, and aborts wherever a GPU might give another result.
#include <initializer_list>

namespace matrix {
using Bits = unsigned long long;

inline void require(bool holds) { if (!holds) abort(); }

// A kernel has one shared array, so shared addresses count from a little before the first pointer that is converted.
static size_t shared_start;

inline char* shared(Bits address, unsigned alignment) {
  return require(address % alignment == 0), reinterpret_cast<char*>(shared_start + address);
}

struct Type {
  const char* name;
  // An integer has no exponent.
  int width, exponent_width, precision;

  int per_register() const { return width < 32 ? 32 / width : 1; }
  int fraction_width() const { return width - 1 - exponent_width; }
  int bias() const { return (1 << (exponent_width - 1)) - 1; }

  double decode(Bits all, int place) const {
    const Bits bits = all >> place * width & ~0ull >> (64 - width), sign = bits >> (width - 1);
    if (!exponent_width) return name[0] == 's' && sign ? bits - ldexp(1, width) : bits;
    const Bits one = 1ull << fraction_width(), magnitude = bits ^ sign << (width - 1);
    const double number = magnitude ? ldexp(one + magnitude % one, int(magnitude / one) - bias() - fraction_width()) : 0;
    require(number == floor(number) && number <= ldexp(1, precision));
    return sign ? -number : number;
  }

  // The sign of a zero depends on the order of the threads, so a kernel that shows it has no one output.
  Bits encode(double number) const {
    if (!exponent_width) return static_cast<unsigned>(static_cast<int>(number));
    require(number == floor(number) && fabs(number) <= ldexp(1, precision));
    if (number == 0) return Bits{host::is_backwards} << (width - 1);
    const int exponent = ilogb(number);
    const Bits significand = ldexp(fabs(number), fraction_width() - exponent);
    return Bits{number < 0} << (width - 1) | ((Bits(exponent + bias() - 1) << fraction_width()) + significand);
  }
};

// Tensor cores drop some low bits of a sum, so f32 counts as less precise than it is.
constexpr Type TYPES[] = {
  {"f16", 16, 5, 11}, {"bf16", 16, 8, 8}, {"tf32", 32, 8, 11}, {"f32", 32, 8, 20}, {"f64", 64, 11, 40},
  {"e4m3", 8, 4, 4}, {"e5m2", 8, 5, 3}, {"s32", 32, 0, 30}, {"s8", 8, 0, 0}, {"u8", 8, 0, 0},
  {"s4", 4, 0, 0}, {"u4", 4, 0, 0}, {"b1", 1, 0, 0},
};
constexpr int FP8_SUM_PRECISION = 11;

// One register, a vector of them, or the terms of an address.
struct Operand {
  Bits* registers[16];
  int count;

  Bits& operator[](int index) const { return require(index < count), *registers[index]; }
  Bits address() const { return (*this)[0] + (count > 1 ? (*this)[1] : 0); }
};

struct Instruction {
  char opcode[96];
  Operand operands[9];
  int count;

  bool has(const char* text) const { return strstr(opcode, text); }

  // Of those that the opcode names, in order.
  Type type(int index) const {
    for (const char* dot = opcode; (dot = strchr(dot + 1, '.'));)
      for (const Type& it : TYPES) if (!strncmp(dot + 1, it.name, strlen(it.name)) && !index--) return it;
    abort();
  }
};

// What one thread has of A or B.
struct Fragment { Bits registers[8]; };

inline void gather(const Operand& operand, Fragment* warp) {
  Fragment own = {};
  for (int i = 0; i < operand.count; i++) own.registers[i] = operand[i];
  host::gather(own, warp, 32);
}

// Four threads have a row of A, or a column of B. Their registers go first through the groups of 8 rows, and then along K.
inline double in_registers(const Fragment* warp, const Type& type, int rows, int row, int k) {
  const int word = k / type.per_register();
  return type.decode(warp[row % 8 * 4 + word % 4].registers[word / 4 * (rows / 8) + row / 8], k % type.per_register());
}

// Without swizzling, a descriptor gives the distances between blocks of 8 times 16 bytes: along K, and across it.
inline double in_shared(Bits descriptor, const Type& type, bool is_transposed, int row, int k) {
  const auto field = [=](int first) { return (descriptor >> first & 0x3fff) * 16; };
  require(descriptor >> 46 == 0 && field(0) % 128 == 0);
  const int word = k / type.per_register();
  const Bits block = field(0) + word / 4 * field(16) + row / 8 * field(32);
  unsigned bits;
  memcpy(&bits, shared(block + (is_transposed ? k % 8 * 16 + row % 8 / 2 * 4 : row % 8 * 16 + word % 4 * 4), 4), 4);
  return type.decode(bits, is_transposed ? row % 2 : k % type.per_register());
}

// Both mma and wgmma. Each warp of a warpgroup has 16 rows of D.
inline void multiply(const Instruction& it) {
  const auto& [d, a, b, fourth, scale_a, scale_b, seventh, eighth, unused] = it.operands;
  const Type sum_type = it.type(0), a_type = it.type(1), b_type = it.type(2);
  const bool is_group = it.has("wgmma"), is_a_shared = is_group && a.count == 1, is_xor = it.has(".xor");
  int m, n, depth;
  require(sscanf(strstr(it.opcode, "aligned."), "aligned.m%dn%dk%d", &m, &n, &depth) == 3);
  const int rows = is_group ? 16 : m, lane = threadIdx.x % 32, per_register = sum_type.per_register();
  require(blockDim.x % (is_group ? 128 : 32) == 0 && d.count * per_register * 32 == rows * n);
  const bool may_transpose = is_group && a_type.width == 16;
  const bool is_a_transposed = may_transpose && is_a_shared && seventh[0];
  const bool is_b_transposed = may_transpose && (is_a_shared ? eighth : seventh)[0];
  const int sign = is_group && a_type.exponent_width && scale_a[0] != scale_b[0] ? -1 : 1;
  const int precision = a_type.width == 8 && a_type.exponent_width ? FP8_SUM_PRECISION : sum_type.precision;
  Fragment all_a[32], all_b[32];
  if (!is_a_shared) gather(a, all_a);
  if (!is_group) gather(b, all_b);
  Bits results[16] = {};
  for (int i = 0; i < d.count * per_register; i++) {
    const int row = lane / 4 + i / 2 % 2 * 8, column = lane % 4 * 2 + i % 2 + i / 4 * 8;
    double sum = is_group && !fourth[0] ? 0 : sum_type.decode((is_group ? d : fourth)[i / per_register], i % per_register);
    double most = fabs(sum);
    for (int k = 0; k < depth; k++) {
      const double x = is_a_shared ? in_shared(a[0], a_type, is_a_transposed, threadIdx.x / 32 % 4 * 16 + row, k)
                                   : in_registers(all_a, a_type, rows, row, k);
      const double y = is_group ? in_shared(b[0], b_type, is_b_transposed, column, k) : in_registers(all_b, b_type, 8, column, k);
      const double term = is_xor ? x != y : sign * x * y;
      sum += term, most += fabs(term);
    }
    require(most <= ldexp(1, precision));
    results[i / per_register] |= sum_type.encode(sum) << i % per_register * sum_type.width;
  }
  for (int i = 0; i < d.count; i++) d[i] = results[i];
}

// Both ldmatrix and stmatrix. Eight threads give the addresses of the rows of each matrix.
inline void transfer(const Instruction& it) {
  const bool is_store = it.has("stmatrix"), is_transposed = it.has(".trans");
  const Operand& data = it.operands[is_store];
  Bits rows[32];
  host::gather(it.operands[!is_store].address(), rows, 32);
  for (int i = 0; i < 2 * data.count; i++) {
    const int group = threadIdx.x % 32 / 4, place = threadIdx.x % 4 * 2 + i % 2;
    char* const cell = shared(rows[i / 2 * 8 + (is_transposed ? place : group)], 16) + 2 * (is_transposed ? group : place);
    char* const half = reinterpret_cast<char*>(&data[i / 2]) + i % 2 * 2;
    memcpy(is_store ? cell : half, is_store ? half : cell, 2);
  }
}

inline void transpose(const Instruction& it) {
  Bits all[32];
  host::gather(it.operands[1][0], all, 32);
  const int group = threadIdx.x % 32 / 4;
  const auto half = [&](int place) { return all[(threadIdx.x % 4 * 2 + place) * 4 + group / 2] >> group % 2 * 16 & 0xffff; };
  it.operands[0][0] = half(0) | half(1) << 16;
}

// The copy is complete at once, which is one of the orders that a kernel must allow for.
inline void copy(const Instruction& it, const Bits* predicate) {
  const Bits size = it.operands[2][0], source = it.operands[1].address();
  const Bits* const limit = it.count - it.has("cache_hint") > 3 ? &it.operands[3][0] : &size;
  const Bits read = limit != predicate ? *limit : *limit ? 0 : size;
  require(read <= size && source % size == 0);
  memcpy(memset(shared(it.operands[0].address(), size), 0, size), reinterpret_cast<char*>(source), read);
}

inline void convert(const Instruction& it) {
  Bits result = 0;
  for (int i = 1; i < it.count; i++) result = result << it.type(0).width | it.type(0).encode(it.type(1).decode(it.operands[i][0], 0));
  it.operands[0][0] = result;
}

inline void execute(const Instruction& it, const Bits* predicate) {
  const Operand &first = it.operands[0], &second = it.operands[1];
  const Bits signs = it.has("x2") ? 0x80008000 : 0x80000000;
  if (it.has("mma.sync") || it.has("mma_async")) multiply(it);
  else if (it.has("ldmatrix") || it.has("stmatrix")) transfer(it);
  else if (it.has("movmatrix")) transpose(it);
  else if (it.has("cp.async.ca") || it.has("cp.async.cg")) copy(it, predicate);
  else if (it.has("cvt.")) convert(it);
  else if (it.has("setp.ne")) first[0] = second[0] != it.operands[2][0];
  else if (it.has("neg.")) first[0] = second[0] ^ signs;
  else if (it.has("abs.")) first[0] = second[0] & ~signs;
  else require(it.has(".reg") || it.has("fence") || it.has("commit") || it.has("wait") || it.has("createpolicy"));
}

struct Input {
  Bits bits = 0;
  template <class T> Input(T value) { memcpy(&bits, &value, sizeof value); }
};

struct Output {
  void* place;
  size_t size;
  template <class T> Output(T* place) : place(place), size(sizeof *place) {}
};

// Besides its operands, the text may have integers and one predicate, `p`.
inline void run(const char* text, std::initializer_list<Output> outputs, std::initializer_list<Input> inputs) {
  Bits registers[128] = {}, predicate = 0, *next = registers;
  for (const Output& it : outputs) memcpy(next++, it.place, it.size);
  for (const Input& it : inputs) *next++ = it.bits;
  for (char* at = const_cast<char*>(text); *(at += strspn(at, " {};"));) {
    const bool is_guarded = *at == '@';
    at += is_guarded ? strlen("@p ") : 0;
    Instruction it = {};
    const size_t length = strcspn(at, " ;");
    memcpy(it.opcode, at, length), at += length;
    if (it.has(".reg") || it.has("createpolicy")) at = strchr(at, ';');
    for (bool is_in_vector = false; *at != ';';) {
      Operand& own = it.operands[it.count];
      if (*at == '%') own.registers[own.count++] = &registers[strtol(at + 1, &at, 10)];
      else if (strchr("-0123456789", *at)) *(own.registers[own.count++] = next++) = strtoll(at, &at, 10);
      else if (const char mark = *at++; mark == 'p') own.registers[own.count++] = &predicate;
      else if (mark == '{' || mark == '}') is_in_vector = mark == '{';
      else it.count += mark == ',' && !is_in_vector;
    }
    it.count++;
    if (!is_guarded || predicate) execute(it, &predicate);
  }
  next = registers;
  for (const Output& it : outputs) memcpy(it.place, next++, it.size);
}
}  // namespace matrix

inline size_t __cvta_generic_to_shared(const void* pointer) {
  const size_t address = reinterpret_cast<size_t>(pointer);
  if (!matrix::shared_start) matrix::shared_start = address / 128 * 128 - 0x10000;
  return address - matrix::shared_start;
}
