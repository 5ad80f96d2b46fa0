// A correct program. Its threads hand objects over through the class library's own structures, while
// they compile methods, inflate monitors and cause collections.
using System;
using System.Collections.Concurrent;
using System.Threading;

static class Workers
{
    static readonly ConcurrentDictionary<int, Tuple<int, string>> Table =
        new ConcurrentDictionary<int, Tuple<int, string>>();
    static readonly ConcurrentQueue<Tuple<int, string>> Queue = new ConcurrentQueue<Tuple<int, string>>();
    static int locked;

    static void Work(object first)
    {
        for (int key = (int)first; key < (int)first + 300; key++) {
            Queue.Enqueue(Table.GetOrAdd(key % 200, k => Tuple.Create(k, string.Intern(k.ToString()))));
            if (!Queue.TryDequeue(out var item) || int.Parse(item.Item2) != item.Item1)
                throw new InvalidOperationException("an item is damaged");
            lock (Table)
                locked++;
            if (key == 500)
                GC.Collect();
        }
    }

    static int Main()
    {
        Thread[] threads = { new Thread(Work), new Thread(Work), new Thread(Work) };
        for (int i = 0; i < threads.Length; i++)
            threads[i].Start(300 * i);
        foreach (Thread thread in threads)
            thread.Join();
        return locked == 900 ? 0 : 1;
    }
}
