// Bug: `Ready` should be volatile. Without that, compiled code keeps neither the stores nor the loads
// in order.
using System;
using System.Threading;

class Box
{
    public int Value;
    public /* volatile */ bool Ready;
}

static class Publish
{
    static readonly Box[] boxes = new Box[300];

    static void Fill()
    {
        for (int i = 0; i < boxes.Length; i++)
        {
            boxes[i].Value = i + 1;
            boxes[i].Ready = true;
            if (i % 16 == 0) Thread.Yield();
        }
    }

    static void Main()
    {
        for (int i = 0; i < boxes.Length; i++) boxes[i] = new Box();
        var writer = new Thread(Fill);
        writer.Start();
        foreach (Box box in boxes)
        {
            while (!box.Ready) Thread.Yield();
            if (box.Value == 0) throw new InvalidOperationException("a box is ready, but empty");
        }
        writer.Join();
    }
}
