// One bug for each argument. With optimisation, the frames that tell them apart are jumps.
#include <cstring>

#define APART __attribute__((noipa))

// NOLINTBEGIN
volatile int sink;
int *volatile nowhere;

struct Task {
    virtual void run() = 0;
    APART void finish()
    {
        run();
    }
    virtual ~Task()
    {
        finish(), sink = 1;
    }
};

struct Job : Task {
    void run() override
    {
        sink = 2;
    }
};

APART void mark_slot(int value)
{
    *nowhere = value;
}
APART void mark_field(int value)
{
    mark_slot(value + 1);
}
APART void mark_object(int value)
{
    mark_field(value + 1);
}
APART void mark_roots(int value)
{
    mark_object(value + 1);
}

APART void poke(int value)
{
    *nowhere = value + 1;
}
APART void rotate_left(int value)
{
    poke(value + 1);
}
APART void rotate_right(int value)
{
    poke(value + 2);
}

APART void step(const char *bug)
{
    if (!strcmp(bug, "pure"))
        delete new Job;
    if (!strcmp(bug, "chain"))
        mark_roots(1);
    if (!strcmp(bug, "left"))
        rotate_left(1);
    if (!strcmp(bug, "right"))
        rotate_right(1);
    sink = 0;
}

APART void interpret(const char *bug)
{
    step(bug), sink = 0;
}

int main(int, char **arguments)
{
    interpret(arguments[1]);
    return sink;
}
// NOLINTEND
