using System.Runtime.InteropServices;

// Crashes in handles.c, by asking for three handles of the two that there are.
static class Crash
{
    [DllImport("handles")]
    static extern int handles_sum(int count);

    public static int Main()
    {
        return handles_sum(3);
    }
}
