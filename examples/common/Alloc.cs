using System;
using System.Threading;

// Threads build and check linked lists while the collector moves them.
// Arguments: a seed, the nodes for each thread, and the exit code that means success.
static class Alloc
{
    sealed class Node
    {
        public Node Next;
        public int[] Values;
    }

    static bool Churn(int seed, int count)
    {
        var random = new Random(seed);
        Node list = null;
        long expected = 0;
        for (int i = 1; i <= count; i++) {
            list = new Node { Next = list, Values = new int[1 + random.Next(32)] };
            expected += list.Values[0] = i;
            if (i % 100 != 0)
                continue;
            for (; list != null; list = list.Next)
                expected -= list.Values[0];
            if (expected != 0)
                return false;
        }
        return true;
    }

    public static void Run(int seed, int count)
    {
        var threads = new Thread[4];
        int broken = 0;
        for (int i = 0; i < threads.Length; i++) {
            int own = seed ^ i;
            threads[i] = new Thread(() => {
                if (!Churn(own, count))
                    Interlocked.Increment(ref broken);
            });
            threads[i].Start();
        }
        foreach (Thread thread in threads)
            thread.Join();
        if (broken != 0)
            throw new InvalidOperationException("a list changed under its thread");
    }

    static int Main(string[] args)
    {
        Run(int.Parse(args[0]), int.Parse(args[1]));
        Console.WriteLine("lists intact after " + GC.CollectionCount(0) + " collections");
        return int.Parse(args[2]);
    }
}
