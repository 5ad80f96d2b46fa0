// Dies of an exception that nothing catches.
#include <stdexcept>

namespace vm
{
namespace
{
inline __attribute__((always_inline)) void check(int index)
{
    if (index > 0)
        throw std::out_of_range("no such slot");
}
} // namespace

template <typename T> struct Heap {
    __attribute__((noinline)) T at(int index)
    {
        check(index);
        return T();
    }
};
} // namespace vm

int main(int argc, char **) // NOLINT(bugprone-exception-escape)
{
    return vm::Heap<int>().at(argc) + 1;
}
